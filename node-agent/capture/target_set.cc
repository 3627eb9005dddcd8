#include "node-agent/capture/target_set.h"

#include <fmt/core.h>

#include <algorithm>

#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

std::vector<process_filter_key> filter_keys(uint32_t id, const ProcessFilter& filter) {
  if (filter.names.empty() && filter.pids.empty()) return {};
  std::vector<process_filter_key> keys{{.target = id}};
  for (const pid_t pid : filter.pids) keys.push_back({.target = id, .inner_pid = static_cast<uint32_t>(pid)});
  for (const std::string& name : filter.names)
    name.copy(keys.emplace_back(process_filter_key{.target = id}).name, COMM_BYTES - 1);
  return keys;
}

Error too_many(std::string_view what) {
  return {.reason = "TooManyTargets",
          .message = fmt::format("one capture cannot hold more {}", what),
          .remedy = "narrow the target"};
}

}  // namespace

std::vector<std::optional<Error>> TargetSet::replace(const std::vector<Target>& targets,
                                                     const Prepare& prepare) {
  std::erase_if(active_, [&](const auto& entry) {
    const bool stays = std::ranges::find(targets, entry.second.target) != targets.end();
    if (!stays) remove(entry.first, entry.second);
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
  std::map<std::string, std::string> containers = find_containers(cgroup_root_, wanted);

  std::vector<std::optional<Error>> errors(targets.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    if (is_active(targets[i])) continue;
    const auto* container = std::get_if<Container>(&targets[i].scope);
    const auto* directory = std::get_if<CgroupDirectory>(&targets[i].scope);
    std::string path = directory != nullptr ? directory->path : "";
    if (container != nullptr) path = containers[std::string(bare_container_id(container->id))];
    if (container != nullptr && path.empty()) {
      errors[i] = Error{
          .reason = "ContainerNotFound",
          .message = fmt::format("container {} has no cgroup on this node", container->id),
          .remedy =
              "it may have just ended; containers in a sandbox such as gVisor or Kata cannot be profiled",
          .kind = ErrorKind::kRetry};
    } else if (const Result<> added = add(targets[i], path, prepare); !added) {
      errors[i] = added.error();
    }
  }
  programs_.forget_cgroup_verdicts();
  return errors;
}

Result<> TargetSet::add(const Target& target, const std::string& cgroup_path, const Prepare& prepare) {
  volatile struct settings& settings = programs_.settings();
  const auto* tree = std::get_if<ProcessTree>(&target.scope);
  const bool whole_node = std::holds_alternative<WholeNode>(target.scope);
  Active active{.target = target};
  if (tree != nullptr && !process_exists(tree->pid))
    return bad_input(fmt::format("there is no process {}", tree->pid));
  if (tree == nullptr && !whole_node) {
    PODPROF_ASSIGN(active.cgroup, identify_cgroup(cgroup_path));
    if (settings.hierarchy != HIERARCHY_NONE && settings.hierarchy != active.cgroup->hierarchy) {
      return bad_input(cgroup_path + " is in another cgroup hierarchy than the other targets");
    }
  }

  const uint32_t id = last_id_ = last_id_ % MAX_TARGET_ID + 1;
  bool fits = true;
  for (const process_filter_key& key : filter_keys(id, target.processes))
    fits = fits && programs_.process_filters.put(key, 1);
  const std::vector<pid_t> pids = tree != nullptr ? process_tree(tree->pid)
                                  : whole_node    ? all_processes()
                                                  : processes_in_cgroup(cgroup_path);
  for (const pid_t pid : pids) {
    if (passes_filter(pid, target.processes)) prepare(pid);
  }
  if (tree != nullptr) {
    for (const pid_t pid : pids) fits = fits && programs_.target_trees.put(pid, id);
    settings.has_trees = 1;
  }
  if (active.cgroup) {
    fits = fits && programs_.target_cgroups.put(active.cgroup->id, id);
    settings.hierarchy = active.cgroup->hierarchy;
  }
  if (!fits) {
    remove(id, active);
    return too_many("containers, processes or process filters");
  }
  if (whole_node) settings.whole_node_target = id;
  active_.emplace(id, std::move(active));
  return {};
}

void TargetSet::remove(uint32_t id, const Active& active) {
  if (active.cgroup) programs_.target_cgroups.erase(active.cgroup->id);
  if (programs_.settings().whole_node_target == id) programs_.settings().whole_node_target = 0;
  for (const pid_t pid : programs_.target_trees.keys()) {
    if (programs_.target_trees.get(pid) == id) programs_.target_trees.erase(pid);
  }
  // Before the filter goes, or a remembered verdict would let the processes through that it kept out.
  programs_.forget_cgroup_verdicts();
  for (const process_filter_key& key : filter_keys(id, active.target.processes))
    programs_.process_filters.erase(key);
  removed_[id] = active.target.labels;
}

std::map<uint32_t, Labels> TargetSet::take_labels() {
  std::map<uint32_t, Labels> labels = std::exchange(removed_, {});
  for (const auto& [id, active] : active_) labels[id] = active.target.labels;
  return labels;
}

}  // namespace podprof::agent
