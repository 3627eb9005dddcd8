#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <vector>

#include "common/profile/string_table.h"
#include "node-agent/symbols/code_source.h"

namespace podprof::agent {

// What stacks hold in place of a source that keeps a target's file open. It names through that source, or
// one for another copy of the file, while any lives, and afterwards from the names that were saved.
// Thread-safe.
class SavedNames final : public CodeSource {
 public:
  explicit SavedNames(const std::shared_ptr<CodeSource>& source)
      : description_(source->describe()), sources_{source} {}

  void add_source(const std::shared_ptr<CodeSource>& source);
  // For a source that is about to be let go. False if it is the last, and so has to save the names first.
  bool remove_source(const std::shared_ptr<CodeSource>& source);
  // Call with every address that is still to be named, before the source is let go.
  void save(CodeSource& source, std::span<const uint64_t> addresses);

  [[nodiscard]] Description describe() const override { return description_; }
  void name(std::span<const uint64_t> addresses, const Sink& sink) override;

 private:
  std::shared_ptr<CodeSource> live_source();

  const Description description_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<CodeSource>> sources_;
  std::vector<std::weak_ptr<CodeSource>> leaving_;
  profile::StringTable strings_;
  absl::flat_hash_map<uint64_t, FrameName> names_;  // their text is in `strings_`
};

// A source that reads a target's files. While it lives they cannot be freed, nor their mounts.
class FileCode : public CodeSource {
 public:
  // The first call, and these other two, are for one thread at a time.
  const std::shared_ptr<SavedNames>& names() {
    if (!names_) names_ = std::make_shared<SavedNames>(shared_from_this());
    return names_;
  }
  [[nodiscard]] bool has_names() const { return names_ != nullptr; }
  // Those of another copy of the same file.
  void use_names(std::shared_ptr<SavedNames> names) {
    names_ = std::move(names);
    names_->add_source(shared_from_this());
  }

 private:
  std::shared_ptr<SavedNames> names_;
};

}  // namespace podprof::agent
