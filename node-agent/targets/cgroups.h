#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bpf/records.h"
#include "common/base/error.h"

namespace podprof::agent {

struct Cgroup {
  uint64_t id = 0;
  cgroup_hierarchy hierarchy = HIERARCHY_NONE;
};

Result<Cgroup> identify_cgroup(const std::string& path);
// Those of the whole subtree that are in the agent's PID namespace.
std::vector<pid_t> processes_in_cgroup(const std::string& path);

// A container id without its "<runtime>://".
std::string_view bare_container_id(std::string_view id);
// The id of the container that a cgroup directory of this name holds, under any runtime and driver, or "".
std::string_view container_in(std::string_view directory_name);
// Where CPU time is accounted below a mounted cgroup tree, v1 or v2.
std::string cpu_hierarchy(const std::string& cgroup_root);
// The cgroup directories of those containers that exist below a mounted cgroup tree, v1 or v2, by bare id.
std::map<std::string, std::string> find_containers(const std::string& cgroup_root,
                                                   const std::set<std::string>& ids);

}  // namespace podprof::agent
