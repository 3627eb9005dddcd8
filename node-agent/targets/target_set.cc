#include "node-agent/targets/target_set.h"

#include <fmt/core.h>

#include <algorithm>

#include "bpf/target_records.h"
#include "common/reasons/capture.h"

namespace podprof::agent {
namespace {

bool is_whole_node(const Target& target) { return std::holds_alternative<WholeNode>(target.scope); }

}  // namespace

std::vector<std::optional<Error>> TargetSet::replace(const std::vector<Target>& targets,
                                                     const Prepare& prepare) {
  const size_t removed = std::erase_if(active_, [&](const auto& entry) {
    const bool stays = std::ranges::find(targets, entry.second.target) != targets.end();
    if (!stays) disable(entry.first, entry.second);
    return !stays;
  });
  const auto is_active = [&](const Target& target) {
    return std::ranges::any_of(active_, [&](const auto& entry) { return entry.second.target == target; });
  };
  std::set<std::string> wanted;
  for (const Target& target : targets) {
    const auto* container = std::get_if<Container>(&target.scope);
    if (container != nullptr && !is_active(target)) wanted.emplace(bare_container_id(container->id));
  }
  const std::map<std::string, std::string> containers = finder_.containers(wanted);

  std::vector<std::optional<Error>> errors(targets.size());
  std::vector<std::pair<uint32_t, size_t>> added;  // id and position
  for (size_t i = 0; i < targets.size(); ++i) {
    if (is_active(targets[i])) continue;
    if (Result<LocatedTarget> active = locate(targets[i], containers)) {
      last_id_ = last_id_ % (IN_FOLLOWED_POD - 1) + 1;
      active_.emplace(last_id_, *std::move(active));
      added.emplace_back(last_id_, i);
    } else {
      errors[i] = active.error();
    }
  }
  if (removed > 0 || !added.empty()) prepare(processes());
  // The whole node last, so that it never holds what another target claims.
  std::ranges::stable_partition(added,
                                [&](const auto& entry) { return !is_whole_node(targets[entry.second]); });
  for (const auto& [id, position] : added) {
    if (test_.add(id, active_.at(id))) continue;
    disable(id, active_.extract(id).mapped());
    errors[position] =
        Error{.reason = reason::kTooManyTargets,
              .message = "one capture holds 4096 containers, and 8192 processes or process filters",
              .remedy = "narrow the target"};
  }
  return errors;
}

Result<LocatedTarget> TargetSet::locate(const Target& target,
                                        const std::map<std::string, std::string>& containers) const {
  LocatedTarget active{.target = target};
  if (const auto* container = std::get_if<Container>(&target.scope)) {
    const auto found = containers.find(std::string(bare_container_id(container->id)));
    if (found != containers.end()) {
      if (const Result<Cgroup> cgroup = finder_.cgroup(found->second)) active.cgroup = *cgroup;
    }
    // It may also have ended since the containers were listed.
    if (!active.cgroup) {
      return Error{
          .reason = reason::kContainerNotFound,
          .message = fmt::format("container {} has no cgroup on this node", container->id),
          .remedy =
              "it may have just ended; containers in a sandbox such as gVisor or Kata cannot be profiled",
          .kind = ErrorKind::kRetry};
    }
    active.cgroup_path = found->second;
  } else if (const auto* directory = std::get_if<CgroupDirectory>(&target.scope)) {
    active.cgroup_path = directory->path;
    PODPROF_ASSIGN(active.cgroup, finder_.cgroup(active.cgroup_path));
  } else if (const auto* pod = std::get_if<PodCgroup>(&target.scope)) {
    active.cgroup_path = pod->path;
    PODPROF_ASSIGN(active.cgroup, finder_.cgroup(active.cgroup_path));
  } else {
    return active;
  }
  for (const auto& [id, other] : active_) {
    if (other.cgroup && other.cgroup->hierarchy != active.cgroup->hierarchy)
      return bad_input(active.cgroup_path + " is in another cgroup hierarchy than " + other.cgroup_path);
  }
  return active;
}

const Labels* TargetSet::labels_of(uint32_t id) const {
  const auto found = active_.find(id);
  return found == active_.end() ? nullptr : &found->second.target.labels;
}

std::set<pid_t> TargetSet::processes() const {
  std::set<pid_t> pids;
  for (const auto& [pid, id] : members()) pids.insert(pid);
  return pids;
}

std::map<pid_t, uint32_t> TargetSet::members() const {
  // The innermost cgroup has the last word, as in BPF.
  std::multimap<size_t, uint32_t> outermost_first;
  for (const auto& [id, active] : active_) outermost_first.emplace(active.cgroup_path.size(), id);
  std::map<pid_t, uint32_t> claimed;
  for (const auto& [length, id] : outermost_first) {
    const LocatedTarget& active = active_.at(id);
    for (const pid_t pid : finder_.processes(active)) {
      if (!is_whole_node(active.target) || !claimed.contains(pid)) claimed[pid] = id;
    }
  }
  std::erase_if(claimed, [&](const auto& entry) {
    return !finder_.passes(entry.first, active_.at(entry.second).target.processes);
  });
  for (auto& [pid, id] : claimed) {
    if (std::holds_alternative<PodCgroup>(active_.at(id).target.scope)) id |= IN_FOLLOWED_POD;
  }
  return claimed;
}

std::map<pid_t, uint32_t> TargetSet::members_outside(const std::vector<Target>& targets) const {
  std::set<uint32_t> outside;
  for (const auto& [id, active] : active_) {
    if (std::ranges::find(targets, active.target) == targets.end()) outside.insert(id);
  }
  if (outside.empty()) return {};
  std::map<pid_t, uint32_t> found = members();
  std::erase_if(found, [&](const auto& entry) { return !outside.contains(entry.second); });
  return found;
}

std::set<pid_t> TargetSet::without_filtered_forks(std::set<pid_t> pids) const {
  // A child has its parent's cgroup and name, so only a list of pids can keep it out.
  const auto lists_pids = [](const auto& entry) { return !entry.second.target.processes.pids.empty(); };
  if (!pids.empty() && std::ranges::any_of(active_, lists_pids))
    std::erase_if(pids, [all = processes()](pid_t pid) { return !all.contains(pid); });
  return pids;
}

bool TargetSet::can_be_joined() const {
  return std::ranges::any_of(active_, [](const auto& entry) {
    return entry.second.cgroup || !entry.second.target.processes.names.empty();
  });
}

void TargetSet::disable(uint32_t id, const LocatedTarget& located) {
  test_.remove(id, located);
  removed_[id] = located.target.labels;
}

std::map<uint32_t, Labels> TargetSet::take_labels() {
  std::map<uint32_t, Labels> labels = std::exchange(removed_, {});
  for (const auto& [id, active] : active_) labels[id] = active.target.labels;
  return labels;
}

}  // namespace podprof::agent
