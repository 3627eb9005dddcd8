#include "node-agent/worker/recorder.h"

#include <fmt/core.h>

#include <span>

#include "node-agent/worker/spec_targets.h"

namespace podprof::agent {
namespace {

namespace phase = api::phase;
using kube::Time;

constexpr auto kAttemptInterval = std::chrono::milliseconds(1000);
// A new pod's cgroup is sought more often, to be found before its containers start.
constexpr auto kEagerAttemptInterval = std::chrono::milliseconds(100);
constexpr auto kEagerness = std::chrono::seconds(3);
constexpr auto kRestartInterval = std::chrono::seconds(30);
// Time for a status to reach the successor, through the API server.
constexpr auto kHandOverNotice = std::chrono::seconds(3);
// A container that has just ended stays in its pod's status for a moment, which is nothing to report.
constexpr auto kStaleStatusGrace = std::chrono::seconds(5);
constexpr size_t kRememberedPods = 10'000;

bool may_pass(const Error& error) {
  return error.reason == "ContainerNotFound" || error.kind == ErrorKind::kRetry;
}

std::string name_of(const api::CaptureTarget& target) {
  return fmt::format("container {} of pod {}", kube::value_of(target.labels, "k8s.container.name"),
                     kube::value_of(target.labels, "k8s.pod.name"));
}

// Both agents give the agreed moment as the edge of their windows, so that those meet exactly.
void move_edges(profile::Profile& profile, Time start, Time end) {
  const auto nanos = [](Time time) { return Duration(time.time_since_epoch()).count(); };
  const int64_t last = end != Time::max() ? nanos(end) : profile.time_nanos + profile.duration_nanos;
  if (start != kube::kNoTime) profile.time_nanos = nanos(start);
  profile.duration_nanos = last - profile.time_nanos;
}

}  // namespace

void Recorder::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const bool courier_done = desk_.read([&](const Desk::State& state) {
      if (state.spec != spec_) spec_time_ = kube::now();
      spec_ = state.spec;
      earlier_ = state.earlier;
      duty_ = state.duty;
      return state.courier_done;
    });
    if (courier_done) break;
    step();
    publish();
    if (progress_.over() || progress_.handed_over) break;
    const Time deadline = std::min({seam_, next_cut_, next_attempt_, keeping_ ? end() : Time::max()});
    desk_.wait(deadline, stop, [&](const Desk::State& state) {
      return state.courier_done || state.duty != duty_ || state.spec != spec_ ||
             state.earlier.hand_over_time != earlier_.hand_over_time;
    });
  }
  release_engine();
}

void Recorder::step() {
  if (!keeping_) stand_by();
  if (keeping_ && (spec_.stop || kube::now() >= end())) {
    finish();
    return;
  }
  if (const Result<> followed = follow_spec(); !followed) {
    fail(followed.error());
  }
  if (!progress_.over() && (duty_ == Duty::kHandingOver || duty_ == Duty::kLeaving)) leave();
}

// A continuous capture would otherwise miss this node for good, whatever is mended later.
void Recorder::fail(const Error& error) {
  cut_window();
  release_engine();
  progress_.error = error;
  progress_.phase = spec_.duration == api::kContinuous ? phase::kPending : phase::kFailed;
  if (progress_.start_time != kube::kNoTime && !progress_.over()) gap_reason_ = error.reason;
  next_attempt_ = kube::now() + kRestartInterval;
}

void Recorder::stand_by() {
  const Time announced = earlier_.hand_over_time;
  if (duty_ == Duty::kStandingBy) {
    if (announced == kube::kNoTime) return;
    if (kube::now() < announced) {
      plan_seam(announced);
      return;
    }
  }
  take_over();
}

void Recorder::take_over() {
  // A predecessor that died before its moment leaves a gap, and waiting would only widen it.
  const Time now = kube::now();
  const Time seam = seam_ <= now ? seam_ : kube::kNoTime;
  cut_window();
  keeping_ = true;
  seam_ = Time::max();
  window_start_ = seam;
  if (recording_) next_cut_ = plan().cut_after(now);

  progress_.pods = std::max(progress_.pods, earlier_.pods);
  progress_.start_time = earlier_.start_time;
  if (progress_.start_time == kube::kNoTime) {
    progress_.start_time = desk_.read([](const Desk::State& state) {
      return state.spool.size() > 0 ? state.spool.front().start : kube::kNoTime;
    });
  }
  if (progress_.start_time != kube::kNoTime) {
    gap_reason_ = earlier_.phase == phase::kIdle ? earlier_.reason : "AgentRestarted";
  } else if (recording_) {
    progress_.start_time = now;
  }
}

void Recorder::leave() {
  if (duty_ == Duty::kHandingOver && recording_ && progress_.hand_over_time == kube::kNoTime) {
    const Time moment = kube::now() + kHandOverNotice;
    if (moment + kShortestWindow >= end()) return;  // it is quicker to finish
    plan_seam(progress_.hand_over_time = moment);
  }
  if (seam_ != Time::max() && kube::now() < seam_) return;
  cut_window();
  progress_.handed_over = true;
}

void Recorder::plan_seam(Time moment) {
  if (!recording_) return;
  engine_->plan_cut(seam_ = moment);
  next_cut_ = Time::max();
}

Time Recorder::end() const {
  if (progress_.start_time != kube::kNoTime) return spec_.end_for(progress_.start_time);
  return spec_.end_time == kube::kNoTime ? Time::max() : spec_.end_time;
}

WindowPlan Recorder::plan() const { return {spec_.window, spec_.duration == api::kContinuous, end()}; }

Result<> Recorder::follow_spec() {
  if (!spec_.has_work()) {
    cut_window();
    release_engine();
    gap_reason_ = spec_.paused ? "Paused" : "";  // with no targets there is nothing to miss
    progress_.phase = phase::kIdle;
    progress_.error = spec_.paused ? std::optional(Error{"Paused", "profiling is paused"}) : std::nullopt;
    return {};
  }
  if (!engine_) {
    options_.frequency = spec_.frequency;
    options_.types.clear();
    for (const std::string& name : spec_.types) {
      const auto type = profile::parse_profile_type(name);
      if (!type) return Error{"UnknownType", "this agent has no profile type " + name, "upgrade the chart"};
      options_.types.insert(*type);
    }
    PODPROF_ASSIGN(engine_, Capture::start(options_));
  }
  if (kube::now() >= next_attempt_ || spec_ != attached_spec_) {
    PODPROF_TRY(attach());
  }
  if (kube::now() >= next_cut_) {
    cut_window();
    next_cut_ = plan().next_cut(next_cut_, kube::now());
  }
  return {};
}

Result<> Recorder::attach() {
  attached_spec_ = spec_;
  const SpecTargets wanted =
      targets_of(spec_, spec_.whole_node ? find_pod_cgroups(options_.cgroup_root) : PodCgroups());
  const std::vector<std::optional<Error>> errors = engine_->set_targets(wanted.targets);
  const Time now = kube::now();
  std::set<std::string> pods;
  std::map<std::string, Time> failing;
  std::optional<Error> first_error;
  for (size_t i = 0; i < spec_.targets.size(); ++i) {
    const api::CaptureTarget& target = spec_.targets[i];
    if (!errors[i]) {
      pods.insert(kube::value_of(target.labels, "k8s.pod.uid"));
      continue;
    }
    const Error error = errors[i]->within(name_of(target));
    const Time since = failing[target.container_id] =
        failing_since_.try_emplace(target.container_id, now).first->second;
    if (!may_pass(error) || now - since > kStaleStatusGrace) notices_[error.reason] = error.describe();
    if (!first_error) first_error = error;
  }
  // The whole node and its exclusions. Going on without an exclusion would profile a pod that opted out.
  bool retry = first_error.has_value() || wanted.awaits_pods;
  for (const std::optional<Error>& error : std::span(errors).subspan(wanted.first_vital)) {
    if (error && error->reason != "ContainerNotFound") return *error;
    retry = retry || error.has_value();
  }
  failing_since_ = std::move(failing);
  const bool eager = wanted.awaits_pods && now < spec_time_ + kEagerness;
  next_attempt_ = retry ? now + (eager ? kEagerAttemptInterval : kAttemptInterval) : Time::max();
  count_pods(pods);

  if (!recording_ && pods.empty() && !spec_.whole_node) {
    if (!may_pass(*first_error)) return *first_error;
    progress_.phase = phase::kPending;
    progress_.error = first_error;
  } else if (!std::exchange(recording_, true)) {
    begin_recording(now);
  }
  return {};
}

void Recorder::begin_recording(Time now) {
  if (keeping_ && progress_.start_time == kube::kNoTime) progress_.start_time = now;
  progress_.phase = phase::kRunning;
  progress_.error.reset();
  next_cut_ = plan().cut_after(now);
}

void Recorder::count_pods(const std::set<std::string>& uids) {
  // The pods that we find first are taken to be those that an agent before us counted.
  if (counted_pods_.empty()) progress_.pods = std::max<int64_t>(progress_.pods - std::ssize(uids), 0);
  for (const std::string& uid : uids) progress_.pods += counted_pods_.insert(uid).second ? 1 : 0;
  if (counted_pods_.size() > kRememberedPods) counted_pods_ = uids;
}

void Recorder::cut_window() {
  if (!recording_) return;
  const Time edge = seam_ <= kube::now() ? seam_ : Time::max();
  Window window = engine_->cut();
  if (!keeping_) return;
  move_edges(window.profile, std::exchange(window_start_, kube::kNoTime), edge);
  if (window.profile.quality) window.profile.quality->notices.merge(notices_);
  notices_.clear();
  packed_.push_back(pack(std::move(window), spec_));
  packed_.back().manifest.gap_reason = std::exchange(gap_reason_, "");
}

void Recorder::release_engine() {
  engine_.reset();
  attached_spec_ = {};
  recording_ = false;
  seam_ = Time::max();
  next_cut_ = Time::max();
  next_attempt_ = Time::max();
}

void Recorder::finish() {
  const bool started = progress_.start_time != kube::kNoTime;
  cut_window();
  if (started && !gap_reason_.empty()) {
    const Time last = std::min(kube::now(), end());
    packed_.push_back({.manifest = {.start = last, .end = last, .gap_reason = gap_reason_}});
  }
  const bool never_could = !started && progress_.phase == phase::kPending;
  progress_.phase = never_could ? phase::kFailed : phase::kSucceeded;
  if (!never_could) progress_.error.reset();
}

// The last window and the end appear together, so that one status write tells both.
void Recorder::publish() {
  desk_.change([&](Desk::State& state) {
    for (Parcel& parcel : packed_) {
      if (!parcel.parts.empty() && !state.spec.output.push.empty()) {
        const auto copy = std::make_shared<const Parcel>(parcel);
        for (const api::BackendRef& backend : state.spec.output.push) state.outboxes[backend.name].add(copy);
      }
      state.spool.push(std::move(parcel));
    }
    state.progress = progress_;
  });
  packed_.clear();
}

}  // namespace podprof::agent
