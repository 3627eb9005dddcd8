#pragma once

#include <map>
#include <string>
#include <vector>

namespace podprof::agent {

// The cgroup directories that the kubelet makes, under either driver.
struct PodCgroups {
  std::vector<std::string> roots;  // every pod is below one of them
  std::map<std::string, std::string> by_uid;
};

PodCgroups find_pod_cgroups(const std::string& cgroup_root);

}  // namespace podprof::agent
