#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace podprof::agent {

// The memory limit of a process's own cgroup, v1 or v2, if it has one. `membership` is the text of its
// /proc/PID/cgroup, and `root` is where it sees the cgroup tree.
std::optional<size_t> cgroup_memory_limit(std::string_view membership, const std::string& root);

}  // namespace podprof::agent
