#pragma once

#include <functional>
#include <vector>

#include "common/api/node_capture.h"
#include "operator/cluster/objects.h"
#include "operator/config.h"

// Decides what a session's current run should do. No effects.
namespace podprof::control {

using kube::Time;

struct RunFacts {
  const api::ProfileSession& session;
  const Config& config;
  const ClusterView& cluster;
  std::vector<Shared<api::NodeCapture>> captures;  // of the current run
  int64_t other_sessions_capturing = 0;
  Time now;
  Time observing_since;
  std::optional<Result<int64_t>> replicas;  // that the target workload asks for, if that was looked up
  // Gives a capture's bulky parts too. Those of thousands of nodes are never held at once.
  std::function<api::NodeCapture(const api::NodeCapture&)> whole = std::identity();
  size_t most_writes = SIZE_MAX;  // creations, and likewise updates. The rest are left for the next plan
};

struct RunPlan {
  api::SessionStatus status;
  std::vector<api::CaptureSpec> create;
  size_t nodes_to_join = 0;  // by those, and by the plans that follow
  std::vector<api::NodeCapture> update;
  std::vector<Shared<api::NodeCapture>> forget;  // nodes that left long ago
  Time revisit_at = Time::max();
};

bool needs_new_run(const api::ProfileSession& session, const Config& config);
// The first status of the next run. It is written before anything else, so a run's number means one spec.
api::SessionStatus begin_run(const api::ProfileSession& session, Time now);

RunPlan plan_run(const RunFacts& facts);

}  // namespace podprof::control
