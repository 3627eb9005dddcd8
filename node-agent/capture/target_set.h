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
  // Is shown each process that a new target already has, before any sample of it is taken.
  using Prepare = std::function<void(pid_t)>;

  TargetSet(const Programs& programs, std::string cgroup_root)
      : programs_(programs), cgroup_root_(std::move(cgroup_root)) {}

  std::vector<std::optional<Error>> replace(const std::vector<Target>& targets, const Prepare& prepare);
  // Those of the present targets and of the ones removed since the last call.
  std::map<uint32_t, Labels> take_labels();

 private:
  struct Active {
    Target target;
    std::optional<Cgroup> cgroup;
  };

  Result<> add(const Target& target, const std::string& cgroup_path, const Prepare& prepare);
  void remove(uint32_t id, const Active& active);

  const Programs& programs_;
  std::string cgroup_root_;
  std::map<uint32_t, Active> active_;
  std::map<uint32_t, Labels> removed_;
  uint32_t last_id_ = 0;
};

}  // namespace podprof::agent
