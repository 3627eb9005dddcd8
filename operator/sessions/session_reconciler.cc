#include "operator/sessions/session_reconciler.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>

#include "common/api/firing.h"
#include "common/kube/events.h"
#include "common/kube/json.h"
#include "common/reasons/session.h"
#include "common/service/metrics.h"
#include "operator/sessions/session_status.h"
#include "operator/storage/grants.h"

namespace podprof::control {
namespace {

constexpr service::Counter kRunsFinished{"podprof_runs_finished_total",
                                         "Runs that ended, by phase and reason."};

constexpr service::Counter kFirings{"podprof_firings_total", "Firings of flight recorders, by reason."};
// In a storm, the status and the metric count the rest.
constexpr int64_t kFiringEventsPerPass = 10;

// A session on a thousand nodes takes turns with the others. Each write brings it back for more.
constexpr size_t kWritesPerPass = 100;
// A session that spans many nodes is planned less often, or their reports would cost the square of their
// number.
constexpr Duration kDelayPerNode = std::chrono::milliseconds(10);
constexpr Duration kLongestDelay = std::chrono::milliseconds(500);

// Each pass reads every node's capture, so a fixed number of writes would cost the square of the nodes.
size_t writes_per_pass(size_t nodes) { return std::max(kWritesPerPass, nodes / 10); }

// Readers visit every entry, so a place that was listed twice would count twice.
void add_place(std::vector<api::StoreRef>& places, const api::StoreRef& place) {
  if (std::ranges::none_of(places, std::bind_front(&api::StoreRef::is_same_place, &place)))
    places.push_back(place);
}

bool has_replicas(const api::TargetSpec& target) {
  static const std::set<std::string> kinds{"Deployment", "StatefulSet", "ReplicaSet"};
  return target.workload && kinds.contains(target.workload->kind) && !target.leaves_namespace();
}

bool is_warning(const Summary& summary) {
  static const std::set<std::string> ordinary{reason::kAccepted, reason::kAgentStarting, reason::kCapturing,
                                              reason::kStopping, reason::kStopped,       reason::kCompleted};
  return !ordinary.contains(summary.reason);
}

// The weightiest of those that its windows showed, to begin a sentence with.
std::string finding_of(const api::Firing& firing, const api::SessionStatus& status) {
  const auto found = std::ranges::find_if(
      status.findings, [&](const api::Finding& finding) { return finding.time > firing.start_time; });
  return found == status.findings.end() ? "" : found->title + "; ";
}

void announce_firings(Effects& effects, const api::ProfileSession& session,
                      const api::SessionStatus& status) {
  if (!status.firings) return;
  const int64_t known = session.status.firings.value_or(api::FiringsStatus()).total;
  int64_t unlisted = status.firings->total - known;
  for (const api::Firing& firing : status.firings->recent) {
    if (firing.number <= known) continue;
    --unlisted;
    service::add(kFirings, 1, {{"reason", firing.reason}});
    if (firing.number <= status.firings->total - kFiringEventsPerPass) continue;
    effects.record_event(
        session, {true, firing.reason,
                  fmt::format("{}firing {} for {}{}: {}", finding_of(firing, status), firing.number,
                              api::subject_of(firing), firing.value.empty() ? "" : " (" + firing.value + ")",
                              firing.command)});
  }
  if (unlisted > 0) service::add(kFirings, static_cast<double>(unlisted), {{"reason", ""}});
}

}  // namespace

Result<kube::Revisit> SessionReconciler::reconcile(const std::string& key) {
  const Time now = effects_.now();
  std::erase_if(not_before_, [&](const auto& entry) { return entry.second <= now; });
  if (not_before_.contains(key)) return kube::Revisit(not_before_[key] - now);

  const Result<Time> next = pass(key);
  const Duration delay = kDelayPerNode * std::ssize(cluster_.captures_of(key));
  not_before_[key] = kube::after(effects_.now(), std::min(delay, kLongestDelay));
  if (!next) {
    // While we cannot reach the API server, agents probably cannot either.
    // Other errors may be one namespace's own, as from a broken webhook.
    const int code = next.error().code;
    if (code == 0 || code == 429 || code == 503) observing_since_ = effects_.now();
    return next.error();
  }
  if (*next == Time::max()) return kube::Revisit();
  return kube::Revisit(*next - effects_.now());
}

Result<Time> SessionReconciler::pass(const std::string& key) {
  Time next = Time::max();
  const auto note = [&](const Result<Time>& revisit) {
    if (revisit) next = std::min(next, *revisit);
    return revisit;
  };
  if (const auto session = cluster_.sessions.find(key); session && !session->meta.deleting()) {
    PODPROF_TRY(note(advance(*session)));
  }

  std::vector<api::RunRef> open_runs;
  for (const auto& record : cluster_.records_of(key)) {
    if (!record->spec.closed()) open_runs.push_back(record->spec.session);
  }
  for (const auto& capture : cluster_.captures_of(key)) {
    if (std::ranges::count(open_runs, capture->spec.session) == 0) open_runs.push_back(capture->spec.session);
  }
  for (const api::RunRef& run : open_runs) {
    PODPROF_TRY(note(answer_grant_requests(cluster_, effects_, run)));
    PODPROF_TRY(note(wind_down(run)));
  }
  return next;
}

Result<Time> SessionReconciler::advance(const api::ProfileSession& session) {
  if (needs_new_run(session, cluster_.config)) {
    PODPROF_TRY(write_status(session, begin_run(session, effects_.now())));
    return Time::max();
  }
  RunFacts facts{.session = session,
                 .config = cluster_.config,
                 .cluster = cluster_,
                 .now = effects_.now(),
                 .observing_since = observing_since_};
  if (!session.status.finished()) {
    const CachedCaptures captures = cluster_.captures_of(session.current_run());
    facts.captures.assign(captures.begin(), captures.end());
    facts.whole = [](const api::NodeCapture& listed) {
      return static_cast<const CachedCapture&>(listed).whole();
    };
    facts.most_writes = writes_per_pass(captures.size());
    if (facts.captures.empty()) facts.other_sessions_capturing = sessions_capturing();
  }
  RunPlan plan = plan_run(facts);
  if (!session.status.finished() && summary_of(plan.status).reason == reason::kNoMatchingPods &&
      has_replicas(session.spec.target)) {
    facts.replicas = effects_.replicas_of(session.meta.ns, *session.spec.target.workload);
    plan = plan_run(facts);
  }

  // A stop is recorded before any agent hears of it, so that taking it back cannot leave half of them
  // stopped.
  if (plan.status.stop_time == session.status.stop_time) {
    PODPROF_TRY(keep_records(session, !plan.create.empty() || !plan.update.empty()));
    if (!plan.status.finished()) {
      PODPROF_TRY(change_captures(session, plan));
    }
  }
  PODPROF_TRY(write_status(session, plan.status));
  return session.status.finished() ? expire(session) : plan.revisit_at;
}

int64_t SessionReconciler::sessions_capturing() const {
  return std::ranges::count_if(cluster_.records.with_prefix(), [&](const auto& record) {
    const auto session = record->spec.closed() ? nullptr : cluster_.session_of(record->spec.session);
    return session && session->current_run() == record->spec.session && !session->status.finished() &&
           !cluster_.captures_of(record->spec.session).empty();
  });
}

// A store is on record before any agent may write to it.
Result<> SessionReconciler::keep_records(const api::ProfileSession& session, bool about_to_capture) {
  const api::RunRef run = session.current_run();
  const StoreConfig* store = cluster_.config.store_for(session.spec);
  const auto refreshed = [&](api::RunRecordSpec spec) {
    spec.retention = session.spec.output.retention;
    spec.retain = session.spec.output.retains();
    const bool is_used = about_to_capture && spec.session == run && session.status.stop_time == kube::kNoTime;
    for (const api::StoreRef& earlier : std::exchange(spec.stores, {}))
      add_place(spec.stores, cluster_.config.renewed(earlier));
    if (is_used && store != nullptr) add_place(spec.stores, store->for_operator);
    return spec;
  };
  if (about_to_capture && !cluster_.record_of(run)) {
    const api::RunRecord record{.meta = {.ns = cluster_.config.install_namespace,
                                         .name = record_name(run),
                                         .labels = {{api::kSessionUidLabel, run.uid}}},
                                .spec = refreshed({.session = run, .oldest_time = effects_.now()})};
    PODPROF_TRY(effects_.create(record));
  }
  for (const auto& record : cluster_.records_of(session.meta.key())) {
    if (record->spec.session.uid != run.uid) continue;
    PODPROF_TRY(effects_.update_if_changed(*record, refreshed(record->spec)));
  }
  return {};
}

Result<> SessionReconciler::change_captures(const api::ProfileSession& session, const RunPlan& plan) {
  for (const api::NodeCapture& capture : plan.update) {
    PODPROF_TRY(effects_.update(capture, capture.spec));
  }
  const api::RunRef run = session.current_run();
  const int64_t first_grant =
      plan.create.empty() ? 0 : headroom_of(cluster_, run).first_grant(plan.nodes_to_join);
  for (const api::CaptureSpec& spec : plan.create) {
    api::NodeCapture capture{.meta = {.ns = cluster_.config.install_namespace,
                                      .name = capture_name(run, spec.node_name),
                                      .labels = {{api::kSessionUidLabel, run.uid},
                                                 {api::kNodeLabel, api::node_label_value(spec.node_name)}}},
                             .spec = spec};
    if (!spec.output.store.is_s3()) capture.spec.output.granted_bytes = first_grant;
    PODPROF_TRY(effects_.create(capture));
  }
  return plan.forget.empty() ? Result<>() : forget(*plan.forget.front());
}

Result<> SessionReconciler::forget(const api::NodeCapture& capture) {
  const auto record = cluster_.record_of(capture.spec.session);
  if (record && record->spec.last_retired != capture.meta.uid) {
    api::RunRecordSpec spec = record->spec;
    spec.retired_bytes += std::min(capture.status.config_map_bytes, capture.spec.output.granted_bytes);
    spec.last_retired = capture.meta.uid;
    PODPROF_TRY(effects_.update_if_changed(*record, spec));
  }
  return effects_.remove(capture);
}

bool SessionReconciler::may_deliver_more(const api::NodeCapture& capture) const {
  const std::string& node = capture.spec.node_name;
  return !capture.at_rest() && cluster_.node(node) &&
         (capture.status.reason != reason::kAgentStopped || !cluster_.is_drained(node));
}

// Ends a run that has finished, has been superseded or has lost its session, and leaves only its record.
Result<Time> SessionReconciler::wind_down(const api::RunRef& run) {
  const auto session = cluster_.session_of(run);
  const bool is_current = session && session->status.run == run.run;
  if (is_current && !session->status.finished()) return Time::max();

  const auto record = cluster_.record_of(run);
  const CachedCaptures captures = cluster_.captures_of(run);
  if (record && !record->spec.closed()) {
    const bool wants_last_window = !is_current && (session || record->spec.retain);
    const Time now = effects_.now();
    const Time stopped = stopped_at_.try_emplace(record->meta.name, now).first->second;
    const Time deadline = std::min(kube::after(stopped, kUploadTimeout),
                                   cluster_.config.uninstall_deadline.value_or(Time::max()));
    bool waiting = false;
    for (const auto& capture : captures) {
      if (!wants_last_window || !may_deliver_more(*capture)) continue;
      if (!capture->spec.stop) {
        api::CaptureSpec spec = capture->whole().spec;
        spec.stop = true;
        PODPROF_TRY(effects_.update(*capture, spec));
      }
      waiting = waiting || capture->status.start_time != kube::kNoTime;
    }
    if (waiting && now < deadline) return deadline;

    api::RunRecordSpec spec = record->spec;
    spec.retired_bytes = reported_bytes(spec, captures);
    spec.close_time = now;
    const bool never_began = is_current && session->status.start_time == kube::kNoTime;
    if (never_began) spec.stores.clear();
    PODPROF_TRY(effects_.update_if_changed(*record, spec));
  }
  stopped_at_.erase(record_name(run));
  for (const auto& capture : captures | std::views::take(kWritesPerPass)) {
    PODPROF_TRY(effects_.remove(*capture));
  }
  return Time::max();
}

Result<Time> SessionReconciler::expire(const api::ProfileSession& session) {
  if (!session.spec.ttl_after_finished) return Time::max();
  const Time due = kube::after(session.status.completion_time, *session.spec.ttl_after_finished);
  if (effects_.now() < due) return due;
  spdlog::info("session {}: deleting it after its ttlAfterFinished", session.meta.key());
  PODPROF_TRY(effects_.remove(session));
  return Time::max();
}

Result<> SessionReconciler::write_status(const api::ProfileSession& session, api::SessionStatus status) {
  api::ArtifactsStatus& artifacts = status.artifacts;
  artifacts.stores.clear();
  for (const auto& record : cluster_.records_of(session.meta.key())) {
    if (record->spec.session.uid != session.meta.uid) continue;
    for (api::StoreRef store : record->spec.stores) {
      store.credentials_secret.clear();
      add_place(artifacts.stores, store);
    }
  }
  artifacts.expired = artifacts.total > 0 && status.finished() && !cluster_.record_of(session.current_run());
  if (artifacts.expired) artifacts.items.clear();
  if (status == session.status) return {};

  PODPROF_TRY(effects_.write_status(session, status));
  announce_firings(effects_, session, status);

  const Summary before = summary_of(session.status);
  const Summary after = summary_of(status);
  if (before.reason == after.reason && session.status.finished() == status.finished()) return {};
  spdlog::info("session {}: {}, {}: {}", session.meta.key(), after.phase, after.reason, after.message);
  if (status.finished()) service::add(kRunsFinished, 1, {{"phase", after.phase}, {"reason", after.reason}});
  effects_.record_event(session, {is_warning(after), after.reason, after.message});
  return {};
}

}  // namespace podprof::control
