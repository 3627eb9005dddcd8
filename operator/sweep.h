#pragma once

#include <string>

#include "operator/cluster.h"

// Deletes results: when they expire, with their session, or to make room.
namespace podprof::control {

// Expires the results of the RunRecord with this key, and deletes the record after the last of them.
Result<kube::Revisit> sweep(Cluster& cluster, const std::string& record_key);

// Deletes a run's oldest windows from its ConfigMaps until `bytes` are freed. Returns what was freed.
Result<int64_t> evict(Cluster& cluster, const api::RunRecord& record, int64_t bytes);

}  // namespace podprof::control
