#include "operator/sweep.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/service/metrics.h"
#include "common/store/store.h"

namespace podprof::control {
namespace {

using kube::Time;

constexpr service::Counter kArtifactsDeleted{"podprof_artifacts_deleted_total", "Results deleted, by store."};

// An upload that was under way when its run was closed may still arrive for so long.
constexpr Duration kUploadsSettle = std::chrono::seconds(5);
// A store that fails for so long after everything in it is due is given up on.
constexpr Duration kStorePatience = std::chrono::hours(7 * 24);

struct Remainder {
  Time oldest = Time::max();  // nothing that is left was stored before it
  int64_t config_map_bytes = 0;
};

using Doom = std::function<bool(const store::StoredArtifact&)>;

// Deletes what `is_doomed`, which sees artifacts oldest hour first. Hours after `horizon` need not be seen.
Result<> delete_from(Cluster& cluster, api::StoreRef ref, const api::RunRef& run, Time horizon,
                     const Doom& is_doomed, Remainder& remainder) {
  // The administrator may have moved the store's keys to another Secret since.
  const auto current = cluster.config.stores.find(ref.name);
  if (current != cluster.config.stores.end() && current->second.for_operator.s3.bucket == ref.s3.bucket) {
    ref.credentials_secret = current->second.for_operator.credentials_secret;
  }
  PODPROF_ASSIGN(const auto place, store::open_store(ref, cluster.client, cluster.config.install_namespace));
  Result<> outcome;
  PODPROF_TRY(place->list(run, [&](const store::StoredArtifact& artifact) {
    if (is_doomed(artifact)) {
      outcome = place->remove(run, artifact.name);
      if (outcome) service::add(kArtifactsDeleted, 1, {{"store", ref.name}});
      return outcome.has_value();
    }
    if (!ref.is_s3()) remainder.config_map_bytes += store::config_map_cost(artifact.bytes);
    const Time hour = std::chrono::floor<std::chrono::hours>(artifact.window_start);
    const bool past_horizon = ref.is_s3() && hour > horizon;
    remainder.oldest = std::min(remainder.oldest, past_horizon ? hour : artifact.stored_time);
    return !past_horizon;
  }));
  return outcome;
}

// Labels and annotations can only keep bytes on a run's own account, never add to it.
int64_t freed_given(const api::RunRecordSpec& record, int64_t reported, const Remainder& remainder) {
  return std::max(record.freed_bytes, reported - remainder.config_map_bytes);
}

Result<Remainder> delete_until(Cluster& cluster, const api::RunRecordSpec& record, Time cutoff) {
  Remainder remainder;
  const Doom is_due = [&](const store::StoredArtifact& artifact) { return artifact.stored_time <= cutoff; };
  for (const api::StoreRef& ref : record.stores) {
    PODPROF_TRY(delete_from(cluster, ref, record.session, cutoff, is_due, remainder));
  }
  return remainder;
}

Result<kube::Revisit> drop_record(Cluster& cluster, const api::RunRecord& record) {
  PODPROF_TRY(cluster.remove(api::kRunRecords, cluster.records, record.meta));
  return kube::Revisit();
}

}  // namespace

Result<kube::Revisit> sweep(Cluster& cluster, const std::string& record_key) {
  const auto record = cluster.records.find(record_key);
  if (!record) return kube::Revisit();
  api::RunRecordSpec spec = record->spec;
  const Time now = kube::now();
  const bool purge =
      spec.closed() && (spec.stores.empty() || (!spec.retain && !cluster.session_of(spec.session)));
  // Waiting a little past the first expiry lets one listing serve many.
  const Duration batching = std::min<Duration>(spec.retention / 10, std::chrono::hours(1));
  const Time due = kube::after(spec.oldest_time, spec.retention + batching);
  if (!purge && now < due) return kube::Revisit(due - now);

  const int64_t reported = reported_bytes(spec, cluster.captures_of(spec.session));
  const Result<Remainder> remainder =
      delete_until(cluster, spec, purge ? Time::max() : kube::after(now, -spec.retention));
  if (!remainder) {
    if (!spec.closed() || now < kube::after(spec.close_time, spec.retention + kStorePatience))
      return remainder.error();
    spdlog::error("leaving the results of {} behind: {}", spec.session.session_key(),
                  remainder.error().describe());
    return drop_record(cluster, *record);
  }
  if (spec.closed() && remainder->oldest == Time::max()) {
    const Time settled = kube::after(spec.close_time, kUploadsSettle);
    // A late ConfigMap has an owner to take it away, but a late object has only us.
    const bool must_look_again = now < settled && std::ranges::any_of(spec.stores, &api::StoreRef::is_s3);
    return must_look_again ? kube::Revisit(settled - now) : drop_record(cluster, *record);
  }
  spec.oldest_time = std::min(remainder->oldest, now);
  spec.freed_bytes = freed_given(spec, reported, *remainder);
  PODPROF_TRY(cluster.update(*record, spec));
  return kube::Revisit(batching);
}

Result<int64_t> evict(Cluster& cluster, const api::RunRecord& record, int64_t bytes) {
  api::RunRecordSpec spec = record.spec;
  const int64_t reported = reported_bytes(spec, cluster.captures_of(spec.session));
  if (reported <= spec.freed_bytes) return 0;
  Time last_window;
  const Doom is_oldest = [&](const store::StoredArtifact& artifact) {
    if (bytes <= 0 && artifact.window_start != last_window) return false;  // a window's parts go together
    bytes -= store::config_map_cost(artifact.bytes);
    last_window = artifact.window_start;
    return true;
  };
  Remainder remainder;
  PODPROF_TRY(
      delete_from(cluster, {.name = api::kConfigMapStore}, spec.session, Time::max(), is_oldest, remainder));
  spec.freed_bytes = freed_given(spec, reported, remainder);
  PODPROF_TRY(cluster.update(record, spec));
  return spec.freed_bytes - record.spec.freed_bytes;
}

}  // namespace podprof::control
