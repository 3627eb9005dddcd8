#include "operator/sessions/targets.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "common/kube/virtual_node.h"
#include "common/reasons/firing.h"
#include "common/reasons/session.h"
#include "operator/sessions/labels.h"

namespace podprof::control {
namespace {

bool opts_out(const kube::ObjectMeta& meta) {
  return kube::value_of(meta.annotations, api::kOptOutAnnotation) == "true";
}

bool opts_out(const Pod& pod, const ClusterView& cluster) {
  const Shared<Metadata> ns = cluster.namespace_named(pod.meta.ns);
  return opts_out(pod.meta) || !ns || opts_out(ns->meta);  // a namespace that we have yet to see might
}

bool is_named(const api::TargetSpec& target, const Pod& pod, const ClusterView& cluster) {
  if (!target.namespace_selector.empty()) {
    const Shared<Metadata> ns = cluster.namespace_named(pod.meta.ns);
    if (!ns || !target.namespace_selector.matches(ns->meta.labels)) return false;
  }
  if (target.workload) return belongs_to(pod, *target.workload, cluster);
  if (!target.selector.empty()) return target.selector.matches(pod.meta.labels);
  return std::ranges::count(target.pods, pod.meta.name) > 0;
}

bool has_wanted(const api::TargetSpec& target, const std::vector<RunningContainer>& containers) {
  return std::ranges::any_of(containers,
                             [&](const RunningContainer& each) { return is_wanted(target, each.name); });
}

// A static pod's cgroup has another UID than its mirror, so only its containers are found.
bool is_mirror(const Pod& pod) {
  const kube::OwnerReference* owner = pod.meta.controller();
  return owner != nullptr && owner->kind == "Node";
}

bool selects(const api::TargetSpec& target, const Node& node) {
  return node.runs_linux() && target.node_selector.matches(node.meta.labels);
}

Error virtual_nodes(std::string message) {
  return {reason::kVirtualNode, std::move(message) + " Fargate or virtual kubelets, where no agent can run",
          "schedule a replica on an ordinary node, and profile that"};
}

Error sandboxed(const std::string& pods) {
  return {reason::kSandboxed, pods + " run in gVisor or Kata, whose programs the node's kernel cannot see",
          "run a replica without that runtimeClassName, and profile that"};
}

Error not_running() {
  return {reason::kPodsNotRunning, "the matching pods have no running container",
          "see `kubectl describe pod` for why, or allow a longer startDeadline"};
}

struct Candidate {
  Shared<Pod> pod;
  Shared<Node> node;
  bool waits = false;  // for its target containers to start
};

// Matching pods, and how far those got that dropped out.
struct Matches {
  std::vector<Candidate> chosen;
  std::vector<Shared<Pod>> finished;
  size_t named = 0;
  size_t ended = 0;
  size_t opted_out = 0;
  size_t on_virtual_nodes = 0;
  size_t sandboxed = 0;
  size_t on_other_nodes = 0;
  std::set<std::string> other_containers;
};

void sort_live_pod(const Candidate& candidate, const api::TargetSpec& target, const ClusterView& cluster,
                   Matches& matches) {
  const Shared<Pod>& pod = candidate.pod;
  const Shared<Node>& node = candidate.node;
  if (opts_out(*pod, cluster)) {
    ++matches.opted_out;
  } else if (!selects(target, *node)) {
    ++matches.on_other_nodes;
  } else if (kube::is_virtual_node(node->meta.labels)) {
    ++matches.on_virtual_nodes;
  } else if (pod->sandboxed) {
    ++matches.sandboxed;
  } else if (has_wanted(target, pod->containers)) {
    matches.chosen.push_back({pod, node});
  } else if (has_wanted(target, pod->other_containers)) {
    matches.chosen.push_back({pod, node, true});
  } else {
    for (const RunningContainer& container : pod->containers) matches.other_containers.insert(container.name);
  }
}

Matches match_pods(const api::ProfileSession& session, const ClusterView& cluster) {
  const api::TargetSpec& target = session.spec.target;
  Matches matches;
  for (const Shared<Pod>& pod : cluster.pods_in(target.leaves_namespace() ? "" : session.meta.ns)) {
    if (!is_named(target, *pod, cluster)) continue;
    ++matches.named;
    const Shared<Node> node = cluster.node(pod->node);
    if (pod->ended) ++matches.ended;
    // A pod that a drain takes away along with the agent has left, as far as a session goes.
    if (!node || (pod->meta.deleting() && cluster.is_drained(pod->node))) continue;
    if (pod->ended || (pod->containers.empty() && pod->meta.deleting())) {
      if (!opts_out(*pod, cluster)) matches.finished.push_back(pod);
      continue;
    }
    sort_live_pod({pod, node}, target, cluster, matches);
  }
  return matches;
}

std::string describe_target(const api::ProfileSession& session) {
  const api::TargetSpec& target = session.spec.target;
  std::string place = target.all_namespaces ? "any namespace" : "namespace " + session.meta.ns;
  if (!target.namespace_selector.empty())
    place = "a namespace labelled " + target.namespace_selector.to_string();
  if (target.workload) {
    return fmt::format("in {} belongs to {} {}", place, target.workload->kind, target.workload->name);
  }
  if (target.pods.empty()) return fmt::format("in {} matches {}", place, target.selector.to_string());
  return fmt::format("in {} is named {}", place, absl::StrJoin(target.pods, " or "));
}

Error explain_emptiness(const api::ProfileSession& session, const Matches& matches) {
  if (!matches.chosen.empty()) return not_running();
  if (!matches.other_containers.empty()) {
    return {
        reason::kNoMatchingContainers,
        "the matching pods run no container named " + absl::StrJoin(session.spec.target.containers, " or "),
        "set target.containers to some of " + absl::StrJoin(matches.other_containers, ", ")};
  }
  if (matches.sandboxed > 0) return sandboxed("the matching pods");
  if (matches.on_virtual_nodes > 0) return virtual_nodes("the matching pods run on");
  if (matches.on_other_nodes > 0) {
    return {reason::kNoMatchingNodes, "no matching pod runs on a Linux node that target.nodeSelector allows",
            "compare it with `kubectl get pods -o wide` and `kubectl get nodes --show-labels`"};
  }
  if (matches.opted_out > 0) {
    return {reason::kOptedOut, "the matching pods, or their namespace, have opted out of profiling",
            fmt::format("ask their owner to remove the {} annotation", api::kOptOutAnnotation)};
  }
  if (matches.named > 0 && matches.ended == matches.named) {
    return {reason::kPodsNotRunning, "the matching pods have finished",
            "start the session first and then run them again, or profile their CronJob"};
  }
  if (matches.named > 0) return not_running();
  return {reason::kNoMatchingPods, kube::clip("no pod " + describe_target(session), 700),
          "compare spec.target with `kubectl get pods --show-labels`"};
}

// Keeps the pods that are being captured, then takes one from each node in turn, in an order that is
// arbitrary but the same every time.
void keep_spread(std::vector<Candidate>& candidates, size_t count, const std::string& seed,
                 const std::set<std::string>& captured_uids) {
  struct Rank {
    bool is_new;
    bool waits;
    size_t turn;
    std::string lot;
    size_t index;
    auto operator<=>(const Rank&) const = default;
  };
  std::vector<Rank> ranks;
  for (const Candidate& each : candidates) {
    const std::string& uid = each.pod->meta.uid;
    ranks.push_back(
        {!captured_uids.contains(uid), each.waits, 0, kube::short_hash({seed, uid}), ranks.size()});
  }
  std::ranges::sort(ranks);
  std::map<std::string, size_t> turns;
  for (Rank& rank : ranks) rank.turn = turns[candidates[rank.index].pod->node]++;
  std::ranges::sort(ranks);
  ranks.resize(count);
  std::ranges::sort(ranks, {}, &Rank::index);
  std::vector<Candidate> kept;
  kept.reserve(count);
  for (const Rank& rank : ranks) kept.push_back(candidates[rank.index]);
  candidates = std::move(kept);
}

void add_containers(NodeWork& work, const api::TargetSpec& target, const Node& node, const Pod& pod,
                    const ClusterView& cluster) {
  const std::vector<api::WorkloadRef> workloads = workloads_of(pod, cluster);
  for (const RunningContainer& container : pod.containers) {
    if (is_wanted(target, container.name)) {
      work.targets.push_back({container.id, container_labels(node, pod, container, workloads),
                              container.cpu_request_millis, container.start_time});
    } else {
      work.excluded_containers.push_back(container.id);
    }
  }
}

void add_pod(Resolution& resolution, const Shared<Pod>& pod) {
  resolution.pods.push_back(pod);
  if (!pod->exits.empty()) resolution.with_exits.emplace(pod->node, pod);
}

Resolution resolve_whole_nodes(const api::TargetSpec& target, const ClusterView& cluster) {
  Resolution resolution;
  for (const Shared<Node>& node : cluster.all_nodes()) {
    if (!selects(target, *node)) continue;
    if (kube::is_virtual_node(node->meta.labels)) {
      resolution.notices[reason::kVirtualNode] = virtual_nodes("some matching nodes are").message;
    } else {
      resolution.nodes[node->meta.name].node = node;
    }
  }
  for (const Shared<Pod>& pod : cluster.pods_in("")) {
    const auto place = resolution.nodes.find(pod->node);
    if (place == resolution.nodes.end()) continue;
    place->second.pods.push_back(pod);
    if (!opts_out(*pod, cluster)) add_pod(resolution, pod);
  }
  if (resolution.nodes.empty() && !resolution.notices.empty()) {
    resolution.why_empty = virtual_nodes("the matching nodes are");
  } else if (resolution.nodes.empty()) {
    resolution.why_empty = {reason::kNoMatchingNodes, "no Linux node matches target.nodeSelector",
                            "compare it with `kubectl get nodes --show-labels`"};
  }
  return resolution;
}

}  // namespace

bool is_wanted(const api::TargetSpec& target, const std::string& container) {
  return target.containers.empty() || std::ranges::count(target.containers, container) > 0;
}

NodeWork work_on(const Resolution::Place& place, const api::TargetSpec& target, const ClusterView& cluster) {
  NodeWork work;
  if (target.whole_node) work.node_labels = node_labels(*place.node);
  for (const Shared<Pod>& pod : place.pods) {
    if (opts_out(*pod, cluster)) {
      for (const RunningContainer& each : pod->containers) work.excluded_containers.push_back(each.id);
      continue;
    }
    add_containers(work, target, *place.node, *pod, cluster);
    if (!pod->ended && !is_mirror(*pod))
      (target.whole_node ? work.allowed_pods : work.followed_pods).push_back(pod->meta.uid);
  }
  return work;
}

std::vector<api::CaptureTarget> ended_targets(const api::TargetSpec& target, const Resolution& resolution,
                                              const std::string& node, kube::Time since,
                                              const ClusterView& cluster) {
  std::vector<api::CaptureTarget> ended;
  const Shared<Node> home = cluster.node(node);
  if (!home) return ended;
  for (auto [at, end] = resolution.with_exits.equal_range(node); at != end; ++at) {
    const Shared<Pod>& pod = at->second;
    for (const ContainerExit& exit : pod->exits) {
      if (exit.time < since || !is_wanted(target, exit.container)) continue;
      RunningContainer container{.name = exit.container};
      for (const auto* listed : {&pod->containers, &pod->other_containers}) {
        if (const auto found = std::ranges::find(*listed, exit.container, &RunningContainer::name);
            found != listed->end())
          container = *found;
      }
      container.id = exit.id;
      container.restart_count = exit.restart_count;
      ended.push_back({.container_id = exit.id,
                       .labels = container_labels(*home, *pod, container, workloads_of(*pod, cluster)),
                       .start_time = exit.start_time,
                       .end_time = exit.time,
                       .ending = describe_exit(exit)});
    }
  }
  return ended;
}

std::string describe_exit(const ContainerExit& exit) {
  return exit.oom_killed ? reason::kOomKilled : fmt::format("exit status {}", exit.exit_code);
}

bool concerns(const api::TargetSpec& target, const Pod& pod, const ClusterView& cluster) {
  return target.whole_node || is_named(target, pod, cluster);
}

Resolution resolve_targets(const api::ProfileSession& session, const ClusterView& cluster, int64_t pod_limit,
                           const std::function<std::set<std::string>()>& captured_uids) {
  const api::TargetSpec& target = session.spec.target;
  if (target.whole_node) return resolve_whole_nodes(target, cluster);

  Resolution resolution;
  Matches matches = match_pods(session, cluster);
  const int64_t allowed = target.max_pods == 0 ? pod_limit : std::min(target.max_pods, pod_limit);
  if (std::ssize(matches.chosen) > allowed) {
    keep_spread(matches.chosen, allowed, session.meta.uid, captured_uids());
    if (allowed != target.max_pods) {
      resolution.notices[reason::kPodLimitReached] = fmt::format(
          "only {} of the matching pods are profiled, by the administrator's limits.maxPods", allowed);
    }
  }
  if (matches.opted_out > 0)
    resolution.notices[reason::kOptedOut] = "some matching pods have opted out of profiling";
  if (matches.sandboxed > 0)
    resolution.notices[reason::kSandboxed] = sandboxed("some matching pods").describe();
  if (matches.on_virtual_nodes > 0)
    resolution.notices[reason::kVirtualNode] = virtual_nodes("some matching pods run on").describe();
  for (const Shared<Pod>& pod : matches.finished) add_pod(resolution, pod);
  for (const auto& [pod, node, waits] : matches.chosen) {
    add_pod(resolution, pod);
    if (waits && is_mirror(*pod)) continue;
    Resolution::Place& place = resolution.nodes[pod->node];
    place.node = node;
    place.pods.push_back(pod);
  }
  if (std::ranges::all_of(matches.chosen, &Candidate::waits))
    resolution.why_empty = explain_emptiness(session, matches);
  return resolution;
}

}  // namespace podprof::control
