#pragma once

#include <functional>
#include <map>

#include "node-agent/capture/programs.h"
#include "node-agent/targets/cgroups.h"

namespace podprof::agent {

// Keeps the BPF programs' idea of the targets equal to the caller's. Each target gets a number that samples
// carry.
class TargetSet {
 public:
  // When the targets change, is shown all their processes, before any sample of a new target is taken.
  using Prepare = std::function<void(const std::set<pid_t>&)>;

  TargetSet(const Programs& programs, std::string cgroup_root)
      : programs_(programs), cgroup_root_(std::move(cgroup_root)) {}

  std::vector<std::optional<Error>> replace(const std::vector<Target>& targets, const Prepare& prepare);
  // Those of the present targets and of the ones removed since the last call.
  std::map<uint32_t, Labels> take_labels();
  [[nodiscard]] std::set<pid_t> processes() const;
  // Those of `pids` that are targets, given that they are targets or were forked by one.
  [[nodiscard]] std::set<pid_t> without_filtered_forks(std::set<pid_t> pids) const;

 private:
  struct Active {
    Target target;
    std::optional<Cgroup> cgroup;
    std::string cgroup_path;
  };

  [[nodiscard]] Result<Active> resolve(const Target& target,
                                       const std::map<std::string, std::string>& containers) const;

  [[nodiscard]] bool enable(uint32_t id, const Active& active) const;
  void disable(uint32_t id, const Active& active);

  const Programs& programs_;
  std::string cgroup_root_;
  std::map<uint32_t, Active> active_;
  std::map<uint32_t, Labels> removed_;
  uint32_t last_id_ = 0;
};

}  // namespace podprof::agent
