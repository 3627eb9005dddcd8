#include "operator/sessions/session_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/words.h"

#include "common/reasons/capture.h"
#include "common/reasons/session.h"
#include "operator/sessions/firings.h"
#include "operator/sessions/session_status.h"
#include "operator/sessions/targets.h"

namespace podprof::control {
namespace {

namespace phase = api::phase;

// A node that would join with less of the run left than this is not worth an agent.
constexpr Duration kShortestCapture = std::chrono::seconds(1);
// An agent is told of a container that has ended for so long, which outlasts a restart of the operator.
constexpr auto kEndedListedFor = std::chrono::minutes(2);
// How many nodes that have no targets any more a continuous session still counts in its status.
constexpr size_t kRememberedNodes = 100;

Error paused() {
  return {reason::kPaused, "the administrator has paused all profiling",
          "ask for the chart's `paused` to be set to false"};
}

bool leaves_pods_out(const api::Notice& notice) {
  return notice.reason == reason::kPodLimitReached || notice.reason == reason::kOptedOut ||
         notice.reason == reason::kSandboxed || notice.reason == reason::kVirtualNode;
}

class Planner {
 public:
  explicit Planner(const RunFacts& facts)
      : facts_(facts), spec_(facts.session.spec), plan_{.status = facts.session.status} {}

  RunPlan plan() && {
    set_clock();
    choose_targets();
    follow_firings();
    forget_departed_nodes();
    api::Tally tally{.quality = {.notices = notices()}};
    plan_.status.pods = 0;
    for (const Shared<api::NodeCapture>& listed : facts_.captures) {
      const api::NodeCapture capture = facts_.whole(*listed);
      if (!capture.status.finished() && std::ranges::count(plan_.forget, listed) == 0) plan_update(capture);
      nodes_.push_back(assess_node(capture, facts_.cluster, clock_));
      revisit_at(nodes_.back().changes_at);
      plan_.status.pods += capture.status.pods;
      tally += capture.status.tally;
      tally.trim_lists();
    }
    plan_new_captures();
    set_totals(plan_.status, std::move(tally), nodes_);
    list_backends(plan_.status, facts_.session, facts_.config);
    set_conditions(plan_.status, facts_.session,
                   with_push_trouble(is_done() ? ending() : progress(), plan_.status), facts_.now);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] bool started() const { return plan_.status.start_time != kube::kNoTime; }
  [[nodiscard]] bool stopping() const { return plan_.status.stop_time != kube::kNoTime; }
  [[nodiscard]] Time start_deadline() const {
    return spec_.continuous() ? Time::max() : kube::after(plan_.status.accepted_time, spec_.start_deadline);
  }

  void revisit_at(Time time) {
    if (time > facts_.now) plan_.revisit_at = std::min(plan_.revisit_at, time);
  }

  void set_clock() {
    api::SessionStatus& status = plan_.status;
    for (const Shared<api::NodeCapture>& capture : facts_.captures) {
      const Time start = capture->status.start_time;
      if (start != kube::kNoTime && (!started() || start < status.start_time)) status.start_time = start;
    }
    clock_ = {.now = facts_.now,
              .observing_since = facts_.observing_since,
              .give_up = facts_.config.uninstall_deadline.value_or(Time::max())};
    if (started()) clock_.start = status.start_time;
    if (!spec_.continuous()) {
      clock_.start_deadline = spec_.start_deadline;
      if (started()) clock_.end = kube::after(status.start_time, spec_.duration);
    }
    refusal_ = refusal_of(facts_.session, facts_.config);
    // A timed run with a hole in it would mislead, so a pause ends it.
    if (!refusal_ && facts_.config.paused && started() && !spec_.continuous()) refusal_ = paused();
    if ((spec_.stop || refusal_) && !stopping()) status.stop_time = facts_.now;
    if (stopping()) clock_.stop = status.stop_time;
    revisit_at(clock_.end);
    revisit_at(start_deadline());
  }

  void choose_targets() {
    const int64_t most_sessions = facts_.config.limits.max_concurrent_sessions;
    if (stopping()) return;
    if (facts_.config.paused) {
      resolution_.why_empty = paused();
    } else if (facts_.captures.empty() && facts_.other_sessions_capturing >= most_sessions) {
      resolution_.why_empty = {
          reason::kTooManySessions,
          fmt::format("the administrator's limits.maxConcurrentSessions is {}", most_sessions),
          "wait for another session to finish, or stop one"};
      revisit_at(facts_.now + std::chrono::seconds(1));
    } else {
      resolution_ = resolve_targets(facts_.session, facts_.cluster, facts_.config.limits.max_pods,
                                    std::bind_front(&Planner::captured_uids, this));
      if (resolution_.why_empty.reason == reason::kNoMatchingPods)
        explain_missing_pods(resolution_.why_empty);
    }
  }

  [[nodiscard]] std::set<std::string> captured_uids() const {
    std::set<std::string> uids;
    for (const Shared<api::NodeCapture>& listed : facts_.captures) {
      const api::NodeCapture capture = facts_.whole(*listed);
      for (const auto& target : capture.spec.targets)
        uids.insert(kube::value_of(target.labels, "k8s.pod.uid"));
    }
    return uids;
  }

  void follow_firings() {
    if (!spec_.trigger) return;
    FiringPlan firings =
        plan_firings(facts_.session, resolution_, facts_.captures, facts_.cluster, facts_.now);
    plan_.status.firings = std::move(firings.status);
    firings_ = std::move(firings.for_agents);
    revisit_at(firings.revisit_at);
  }

  // Containers that have ended go only along with other changes, so that a calm spec is not rewritten.
  void list_containers(api::CaptureSpec& spec, const NodeWork& work) const {
    const Time accepted = std::chrono::floor<std::chrono::seconds>(plan_.status.accepted_time);
    std::vector<api::CaptureTarget> running = work.targets;
    std::vector<api::CaptureTarget> ended =
        ended_targets(spec_.target, resolution_, spec.node_name,
                      std::max(accepted, facts_.now - kEndedListedFor), facts_.cluster);
    for (auto* targets : {&running, &ended}) {
      for (api::CaptureTarget& target : *targets) {
        if (target.start_time <= accepted) target.start_time = kube::kNoTime;
        if (!spec_.trigger) target.cpu_request_millis = 0;
      }
    }
    const auto is_listed = [&](const api::CaptureTarget& target) {
      return std::ranges::count(spec.ended_targets, target) > 0;
    };
    if (running != spec.targets || !std::ranges::all_of(ended, is_listed))
      spec.ended_targets = std::move(ended);
    spec.targets = std::move(running);
    spec.followed_pods = work.followed_pods;
  }

  void explain_missing_pods(Error& why) const {
    if (!facts_.replicas || !spec_.target.workload) return;
    const std::string workload = spec_.target.workload->kind + " " + spec_.target.workload->name;
    const Result<int64_t>& replicas = *facts_.replicas;
    if (replicas && *replicas == 0) why = {why.reason, workload + " has 0 replicas", "scale it up"};
    if (!replicas && replicas.error().code == 404) {
      why = {why.reason, fmt::format("there is no {} in namespace {}", workload, facts_.session.meta.ns),
             "check target.workload, or create it"};
    }
  }

  // Pods that were left out earlier in the run are still missing from its results.
  [[nodiscard]] std::map<std::string, std::string> notices() const {
    std::map<std::string, std::string> all = resolution_.notices;
    if (!started() || !facts_.session.status.quality) return all;
    for (const api::Notice& notice : facts_.session.status.quality->notices) {
      if (leaves_pods_out(notice)) all.emplace(notice.reason, notice.message);
    }
    return all;
  }

  // `spec` with everything that may change during a run brought up to date.
  [[nodiscard]] api::CaptureSpec refreshed(api::CaptureSpec spec) const {
    spec.stop = stopping();
    if (spec.stop) return spec;
    spec.paused = facts_.config.paused;
    if (spec.paused) return spec;
    const auto found = resolution_.nodes.find(spec.node_name);
    const bool has_work = found != resolution_.nodes.end();
    const NodeWork work = has_work ? work_on(found->second, spec_.target, facts_.cluster) : NodeWork{};
    list_containers(spec, work);
    spec.whole_node = has_work && spec_.target.whole_node;
    spec.allowed_pods = work.allowed_pods;
    spec.excluded_containers = work.excluded_containers;
    spec.node_labels = work.node_labels;
    spec.window = spec_.window;
    spec.trigger = spec_.trigger;
    add_firings(spec, firings_, facts_.now);
    spec.output.store = facts_.config.store_for(spec_)->for_agents;
    spec.output.retain = spec_.output.retains();
    spec.output.push.clear();
    for (const std::string& name : std::set(spec_.output.push.begin(), spec_.output.push.end())) {
      if (auto backend = facts_.config.backend_for(facts_.session.meta.ns, name))
        spec.output.push.push_back(*std::move(backend));
    }
    return spec;
  }

  void plan_update(const api::NodeCapture& capture) {
    if (plan_.update.size() == facts_.most_writes) return;
    api::CaptureSpec wanted = refreshed(capture.spec);
    // A node that had lost its targets before it began joins late like any other.
    if (capture.at_rest() && wanted.has_work() && clock_.end != Time::max()) wanted.end_time = clock_.end;
    if (wanted.has_targets() != capture.spec.has_targets()) {
      wanted.idle_until = wanted.has_targets() ? facts_.now : kube::kNoTime;
      if (!wanted.has_targets()) wanted.idle_from = facts_.now;
    }
    if (wanted != capture.spec) plan_.update.push_back({capture.meta, std::move(wanted)});
  }

  void plan_new_captures() {
    if (kube::after(facts_.now, started() ? kShortestCapture : Duration()) > clock_.end) return;
    std::set<std::string> covered;
    for (const Shared<api::NodeCapture>& capture : facts_.captures) covered.insert(capture->spec.node_name);
    for (const auto& [node, place] : resolution_.nodes) {
      if (covered.contains(node) || ++plan_.nodes_to_join > facts_.most_writes) continue;
      plan_.create.push_back(refreshed({.node_name = node,
                                        .session = facts_.session.current_run(),
                                        .types = spec_.types,
                                        .frequency = spec_.frequency,
                                        .duration = spec_.duration,
                                        .end_time = clock_.end == Time::max() ? kube::kNoTime : clock_.end,
                                        .processes = spec_.target.processes}));
    }
  }

  // Keeps a continuous session on an autoscaled cluster from gathering nodes for ever.
  void forget_departed_nodes() {
    if (!spec_.continuous() || stopping() || facts_.config.paused) return;
    std::multimap<Time, Shared<api::NodeCapture>> by_last_report;
    for (const Shared<api::NodeCapture>& capture : facts_.captures) {
      const std::string& node = capture->spec.node_name;
      if (!resolution_.nodes.contains(node) && (capture->at_rest() || !facts_.cluster.node(node)))
        by_last_report.emplace(std::max(capture->status.covered_until, capture->meta.creation_time), capture);
    }
    for (const auto& [last_heard, capture] : by_last_report) {
      if (by_last_report.size() - plan_.forget.size() > kRememberedNodes ||
          facts_.now > kube::after(last_heard, spec_.output.retention)) {
        plan_.forget.push_back(capture);
      }
    }
  }

  [[nodiscard]] bool any_node(const char* phase) const {
    return std::ranges::any_of(nodes_, [&](const NodeStatus& each) { return each.state.phase == phase; });
  }

  [[nodiscard]] bool is_done() const {
    if (any_node(phase::kPending) || any_node(phase::kRunning) || !plan_.create.empty()) return false;
    if (clock_.over()) return true;
    if (!plan_.update.empty()) return false;
    const bool agents_are_done =
        !facts_.captures.empty() &&
        std::ranges::all_of(facts_.captures, [](const auto& capture) { return capture->status.finished(); });
    if (started()) return agents_are_done && !spec_.continuous();
    return agents_are_done || facts_.now >= start_deadline();
  }

  static Summary of_node(const char* phase, const api::NodeState& node) {
    return {phase, node.reason, fmt::format("on {}: {}", node.name, node.message)};
  }

  // What is wrong now. A node that failed and no longer has targets is history.
  [[nodiscard]] std::optional<Summary> current_trouble(const char* phase) const {
    for (const NodeStatus& each : nodes_) {
      const api::NodeState& node = each.state;
      const bool matters = node.phase == phase::kRunning ||
                           (node.phase != phase::kSucceeded && resolution_.nodes.contains(node.name));
      if (matters && !node.reason.empty() && node.reason != reason::kAgentStarting)
        return of_node(phase, node);
    }
    return std::nullopt;
  }

  [[nodiscard]] Summary ending() const {
    const api::SessionStatus& status = plan_.status;
    const char* troubled = status.samples > 0 ? phase::kPartiallySucceeded : phase::kFailed;
    if (refusal_) return {troubled, refusal_->reason, refusal_->describe()};
    if (status.nodes.failed > 0) {
      Summary summary = of_node(troubled, status.nodes.items.front());  // failures are listed first
      if (status.nodes.total > 1) {
        summary.message = fmt::format("{} of {} nodes failed; {}", status.nodes.failed, status.nodes.total,
                                      summary.message);
      }
      return summary;
    }
    if (!started()) {
      if (stopping())
        return {phase::kFailed, reason::kStopped,
                "stopped before capture began: to run, set stop to false and change runKey"};
      const Error& why = resolution_.why_empty;
      return {phase::kFailed, why.reason, "nothing to profile within startDeadline, as " + why.describe()};
    }
    // A type that was asked for is wholly missing on some node, or some of its targets are.
    if (const auto notice = notice_among({reason::kUprobesRestricted, reason::kUprobesUnavailable,
                                          reason::kTypeNeedsBpf, reason::kTooManyTargets}))
      return {troubled, notice->reason, notice->message};
    if (const std::optional<Error> loss = decisive_loss()) return {troubled, loss->reason, loss->describe()};
    // The targets were not idle: what was asked for could not be read in them.
    const auto unread =
        notice_among({reason::kHeapNotRead, reason::kHeapNotFollowed, reason::kHeapSamplingOff,
                      reason::kGoroutinesNotRead, reason::kTasksNotRead});
    if (status.samples == 0 && unread) return {phase::kFailed, unread->reason, unread->message};
    if (status.samples == 0) return {phase::kSucceeded, reason::kNoSamples, explain_no_samples()};
    return {phase::kSucceeded, clock_.stop < clock_.end ? reason::kStopped : reason::kCompleted,
            describe_results()};
  }

  // With no sample at all, any loss may be why: nobody can say that the targets were idle.
  [[nodiscard]] std::optional<Error> decisive_loss() const {
    const auto decides = [&](const std::optional<Loss>& loss) {
      return loss && (loss->large || plan_.status.samples == 0);
    };
    for (const NodeStatus& node : nodes_) {
      if (decides(node.loss)) return node.loss->cause.within("on " + node.state.name);
    }
    const std::optional<Loss> samples = lost_samples(plan_.status);
    return decides(samples) ? std::optional(samples->cause) : std::nullopt;
  }

  [[nodiscard]] std::string describe_results() const {
    const api::SessionStatus& status = plan_.status;
    const auto nodes = std::ranges::count_if(
        facts_.captures, [](const auto& capture) { return capture->status.start_time != kube::kNoTime; });
    std::string message = fmt::format("{} from {} on {}", counted(status.samples, "sample"),
                                      counted(status.pods, "pod"), counted(nodes, "node"));
    if (!status.quality) return message;
    if (!status.quality->gaps.empty()) message += ", with the gaps in status.quality.gaps";
    if (std::ranges::any_of(status.quality->notices, leaves_pods_out) ||
        notice_among({reason::kContainerNotFound}))
      message += "; some targets were left out: see status.quality.notices";
    return message;
  }

  [[nodiscard]] std::optional<api::Notice> notice_among(const std::set<std::string>& reasons) const {
    if (!plan_.status.quality) return std::nullopt;
    for (const api::Notice& notice : plan_.status.quality->notices) {
      if (reasons.contains(notice.reason)) return notice;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string explain_no_samples() const {
    if (plan_.status.firings && plan_.status.firings->total == 0)
      return "nothing fired the flight recorder, so nothing was stored";
    if (const auto notice = notice_among({reason::kAllocatorNotFound, reason::kContainerNotFound}))
      return notice->message;
    if (spec_.target.processes != api::ProcessSelector{}) {
      return "no process that target.processes names was active: check the names and pids, or leave it out";
    }
    if (std::ranges::none_of(facts_.captures,
                             [](const auto& capture) { return capture->spec.has_targets(); }))
      return "the targets ended before a sample was taken: raise frequency, or profile ones that run for "
             "longer";
    const std::string idle = "the targets were idle: put them under load, or profile for longer";
    return std::ranges::count(spec_.types, "off-cpu") > 0
               ? idle
               : idle + ", or add off-cpu to types to see where they wait";
  }

  [[nodiscard]] Summary progress() const {
    const char* current = started() ? phase::kRunning : phase::kPending;
    if (refusal_) return {current, refusal_->reason, refusal_->describe()};
    if (stopping()) return {current, reason::kStopping, "waiting for the last results"};
    if (facts_.config.paused) return {current, reason::kPaused, paused().describe()};
    const auto is_well = [](const NodeStatus& node) {
      return node.state.phase == phase::kRunning && node.state.reason.empty();
    };
    const std::optional<Summary> trouble = current_trouble(current);
    if (std::ranges::any_of(nodes_, is_well)) {
      std::string message = "capturing on " + counted(plan_.status.nodes.running, "node");
      if (plan_.status.firings && spec_.trigger)
        message += ", as a flight recorder with " + counted(plan_.status.firings->total, "firing");
      if (trouble) message += fmt::format("; {} {}", trouble->reason, trouble->message);
      if (const auto unusable = notice_among({reason::kTriggerUnusable})) message += "; " + unusable->message;
      return {current, reason::kCapturing, message};
    }
    if (trouble) return *trouble;
    if (!resolution_.why_empty.reason.empty())
      return {current, resolution_.why_empty.reason, resolution_.why_empty.describe()};
    return {current, reason::kAgentStarting, "waiting for the agents"};
  }

  const RunFacts& facts_;
  const api::SessionSpec& spec_;
  RunPlan plan_;
  RunClock clock_;
  std::optional<Error> refusal_;
  Resolution resolution_;
  std::vector<api::Firing> firings_;
  std::vector<NodeStatus> nodes_;
};

}  // namespace

bool needs_new_run(const api::ProfileSession& session, const Config& config) {
  const api::SessionStatus& status = session.status;
  if (status.run_hash != api::run_hash(session.spec)) return true;
  // Correcting a store's name would otherwise do nothing, as `output` is not part of a run's identity.
  const std::string reason = summary_of(status).reason;
  const bool corrected = (reason == reason::kUnknownStore || reason == reason::kStoreNotAllowed) &&
                         status.observed_generation != session.meta.generation;
  // A continuous session is meant to run whenever it may.
  const bool resumes = session.spec.continuous() && !session.spec.stop && is_refusal(reason);
  return (corrected || resumes) && !refusal_of(session, config);
}

api::SessionStatus begin_run(const api::ProfileSession& session, Time now) {
  api::SessionStatus status{.conditions = session.status.conditions,
                            .run = session.status.run + 1,
                            .run_hash = api::run_hash(session.spec),
                            .accepted_time = now,
                            .artifacts = {.stores = session.status.artifacts.stores}};
  set_conditions(
      status, session,
      {phase::kPending, reason::kAccepted, fmt::format("run {} is looking for its targets", status.run)},
      now);
  return status;
}

RunPlan plan_run(const RunFacts& facts) {
  if (!facts.session.status.finished()) return Planner(facts).plan();
  RunPlan plan{.status = facts.session.status};
  set_conditions(plan.status, facts.session, summary_of(plan.status), facts.now);
  return plan;
}

}  // namespace podprof::control
