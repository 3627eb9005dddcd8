#include "node-agent/memory/cgroup_limit.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <vector>

#include "common/base/file.h"

namespace podprof::agent {
namespace {

// v1 writes "no limit" as a number near 2^63, and v2 as "max".
constexpr size_t kUnlimitedFrom = size_t{1} << 60;

std::optional<size_t> read_limit(const std::string& hierarchy, const std::string& path, const char* file) {
  Result<std::string> text = read_file(hierarchy + path + file);
  // A container with no cgroup namespace is told the host's path, but has its own cgroup mounted as the top.
  if (!text) text = read_file(hierarchy + file);
  size_t limit = 0;
  return text && absl::SimpleAtoi(*text, &limit) && limit < kUnlimitedFrom ? std::optional(limit)
                                                                           : std::nullopt;
}

}  // namespace

std::optional<size_t> cgroup_memory_limit(std::string_view membership, const std::string& root) {
  std::string unified;
  const std::vector<std::string> lines = absl::StrSplit(std::string(membership), '\n');
  for (const std::string& line : lines) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    if (fields[1] == "memory") return read_limit(root + "/memory", fields[2], "/memory.limit_in_bytes");
    if (fields[1].empty()) unified = fields[2];
  }
  return read_limit(root, unified, "/memory.max");
}

}  // namespace podprof::agent
