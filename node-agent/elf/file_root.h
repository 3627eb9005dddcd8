#pragma once

#include <optional>
#include <string>

#include "node-agent/elf/mapped_file.h"

namespace podprof::agent {

// The root directory of a process. It stays usable after the process has ended.
class FileRoot {
 public:
  explicit FileRoot(UniqueFd directory) : directory_(std::move(directory)) {}

  // Links and ".." resolve as they do for the process, and cannot lead out of its root.
  [[nodiscard]] std::optional<FoundFile> find(const std::string& path) const;

 private:
  UniqueFd directory_;
};

}  // namespace podprof::agent
