#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/api/node_capture.h"
#include "operator/cluster/objects.h"

namespace podprof::control {

struct NodeWork {
  std::vector<api::CaptureTarget> targets;
  std::vector<std::string> followed_pods;
  std::vector<std::string> allowed_pods;
  std::vector<std::string> excluded_containers;
  kube::StringMap node_labels;  // for a whole node
};

struct Resolution {
  struct Place {
    Shared<Node> node;
    std::vector<Shared<Pod>> pods;
  };
  std::map<std::string, Place> nodes;  // that have work
  // Each of these lately had a target container. They may have ended, and their nodes may have no work.
  std::vector<Shared<Pod>> pods;
  std::multimap<std::string, Shared<Pod>> with_exits;  // those of `pods` in which one has ended, by node
  Error why_empty;                                     // set when no target container runs
  std::map<std::string, std::string> notices;
};

// Whether a change to the pod could change what the target resolves to, given that it reaches its namespace.
bool concerns(const api::TargetSpec& target, const Pod& pod, const ClusterView& cluster);

bool is_wanted(const api::TargetSpec& target, const std::string& container);

// The labels are bulky, so they are made for one node at a time.
NodeWork work_on(const Resolution::Place& place, const api::TargetSpec& target, const ClusterView& cluster);

std::string describe_exit(const ContainerExit& exit);
// The target containers of a node that have ended since that time.
std::vector<api::CaptureTarget> ended_targets(const api::TargetSpec& target, const Resolution& resolution,
                                              const std::string& node, kube::Time since,
                                              const ClusterView& cluster);

// The running containers that a session means now, and the pods in which more may start, by node. The caller
// has checked that the session may reach the namespaces it names. When there are more pods than allowed,
// those that `captured_uids` gives stay.
Resolution resolve_targets(const api::ProfileSession& session, const ClusterView& cluster, int64_t pod_limit,
                           const std::function<std::set<std::string>()>& captured_uids);

}  // namespace podprof::control
