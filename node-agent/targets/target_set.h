#pragma once

#include <functional>
#include <map>
#include <optional>

#include "node-agent/targets/cgroups.h"
#include "node-agent/targets/target.h"

namespace podprof::agent {

struct LocatedTarget {
  Target target;
  std::optional<Cgroup> cgroup;  // none for a process tree or the whole node
  std::string cgroup_path;
};

// Decides which tasks are sampled.
class TargetTest {
 public:
  virtual ~TargetTest() = default;
  // False if it has no room. What was added of the target must then be removed.
  virtual bool add(uint32_t id, const LocatedTarget& located) = 0;
  virtual void remove(uint32_t id, const LocatedTarget& located) = 0;
};

// Finds targets on the node.
class TargetFinder {
 public:
  virtual ~TargetFinder() = default;
  // The cgroup directory of each of these containers that has one.
  [[nodiscard]] virtual std::map<std::string, std::string> containers(
      const std::set<std::string>& ids) const = 0;
  [[nodiscard]] virtual Result<Cgroup> cgroup(const std::string& path) const = 0;
  // Whatever its filter says.
  [[nodiscard]] virtual std::vector<pid_t> processes(const LocatedTarget& located) const = 0;
  [[nodiscard]] virtual bool passes(pid_t pid, const ProcessFilter& filter) const = 0;
};

// Keeps the target test equal to the caller's targets. Each target gets a number that samples carry. For one
// thread at a time.
class TargetSet {
 public:
  // When the targets change, is shown all their processes, before any sample of a new target is taken.
  using Prepare = std::function<void(const std::set<pid_t>&)>;

  TargetSet(const TargetFinder& finder, TargetTest& test) : finder_(finder), test_(test) {}

  std::vector<std::optional<Error>> replace(const std::vector<Target>& targets, const Prepare& prepare);
  // Those of the present targets and of the ones removed since the last call.
  std::map<uint32_t, Labels> take_labels();
  // None unless it is a present target.
  [[nodiscard]] const Labels* labels_of(uint32_t id) const;
  [[nodiscard]] std::set<pid_t> processes() const;
  // The same, each with its target's number. That has IN_FOLLOWED_POD if its container is not known yet.
  [[nodiscard]] std::map<pid_t, uint32_t> members() const;
  // The members whose targets are not among these.
  [[nodiscard]] std::map<pid_t, uint32_t> members_outside(const std::vector<Target>& targets) const;
  // Those of `pids` that are targets, given that they are targets or were forked by one.
  [[nodiscard]] std::set<pid_t> without_filtered_forks(std::set<pid_t> pids) const;
  // Whether a process can become a target with no fork or exec: by moving to a cgroup, or by taking a name.
  [[nodiscard]] bool can_be_joined() const;

 private:
  [[nodiscard]] Result<LocatedTarget> locate(const Target& target,
                                             const std::map<std::string, std::string>& containers) const;
  void disable(uint32_t id, const LocatedTarget& located);

  const TargetFinder& finder_;
  TargetTest& test_;
  std::map<uint32_t, LocatedTarget> active_;
  std::map<uint32_t, Labels> removed_;
  uint32_t last_id_ = 0;
};

}  // namespace podprof::agent
