#pragma once

#include <set>
#include <string>

#include "common/profile/profile_type.h"

namespace podprof::agent {

struct CaptureOptions {
  std::set<profile::ProfileType> types{profile::ProfileType::kCpu};
  int frequency = 50;
  std::string sampler = "auto";                // or "bpf" or "perf"
  double alloc_budget = 0.05;                  // the share of a target's CPU time that `alloc` may take
  std::string cgroup_root = "/sys/fs/cgroup";  // where the host's cgroup tree is mounted
  bool allow_unsafe_kernel = false;            // for kernels that carry the lock-up fix under an old version
  bool use_debuginfod = false;                 // ask the servers in $DEBUGINFOD_URLS for missing names
  bool process_titles = true;
  std::string tenant;  // of all its targets. If empty, each pod's is its namespace
  // The reasons of the refusals that an agent with more rights will mend. They fail the capture with kWait.
  std::set<std::string> awaited_refusals;
  size_t window_scale = 1;  // a window has room for so many times the usual number of stacks

  // `alloc` and `heap` share the budget. One of 1 sets no limit.
  [[nodiscard]] double budget_of_each_type() const {
    const bool is_shared =
        types.contains(profile::ProfileType::kAlloc) && types.contains(profile::ProfileType::kHeap);
    return is_shared && alloc_budget < 1 ? alloc_budget / 2 : alloc_budget;
  }
};

}  // namespace podprof::agent
