#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/profile/profile.h"
#include "common/profile/profile_type.h"
#include "node-agent/targets/target.h"

namespace podprof::agent {

struct CaptureOptions {
  std::set<profile::ProfileType> types{profile::ProfileType::kCpu};
  int frequency = 50;
  double alloc_budget = 0.05;                  // the share of a target's time that `alloc` may take
  std::string cgroup_root = "/sys/fs/cgroup";  // where the host's cgroup tree is mounted
  bool allow_unsafe_kernel = false;            // for kernels that carry the lock-up fix under an old version
  bool use_debuginfod = false;                 // ask the servers in $DEBUGINFOD_URLS for missing names
};

struct ProcessSummary {
  Labels target_labels;
  pid_t pid = 0;  // as its container sees it
  std::string name;
  std::string runtime;  // "native", "go", or a managed runtime
  uint64_t samples = 0;
};

struct Window {
  profile::Profile profile;               // named, with its time, duration and quality; no origin yet
  std::vector<ProcessSummary> processes;  // busiest first
};

// One session's capture on this node, with its own BPF programs and its own thread.
// Several may run at once. Each is called from one thread at a time.
class Capture {
 public:
  // Fails with a reason and a remedy when the kernel or the agent's rights do not allow the capture.
  static Result<std::unique_ptr<Capture>> start(const CaptureOptions& options);
  virtual ~Capture() = default;

  // Replaces the targets; those that stay are not disturbed. Returns, for each, why it cannot be
  // captured, if it cannot. Passing such a target again tries again.
  virtual std::vector<std::optional<Error>> set_targets(const std::vector<Target>& targets) = 0;

  // Ends the current window and begins the next at the same instant. The first begins with the first target.
  virtual Window cut() = 0;

  // CPU samples taken from this moment on belong to the window after the next cut, however late that comes.
  virtual void plan_cut(std::chrono::system_clock::time_point moment) = 0;
};

}  // namespace podprof::agent
