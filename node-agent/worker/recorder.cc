#include "node-agent/worker/recorder.h"

#include <fmt/core.h>

#include <span>

namespace podprof::agent {
namespace {

namespace phase = api::phase;
using kube::Time;

constexpr auto kAttemptInterval = std::chrono::seconds(1);
// A container that has just ended stays in its pod's status for a moment, which is nothing to report.
constexpr auto kStaleStatusGrace = std::chrono::seconds(5);
// A window shorter than this is joined to its neighbour.
constexpr auto kShortestWindow = std::chrono::milliseconds(250);
constexpr size_t kRememberedPods = 10'000;

bool may_pass(const Error& error) {
  return error.reason == "ContainerNotFound" || error.kind == ErrorKind::kRetry;
}

std::string name_of(const api::CaptureTarget& target) {
  return fmt::format("container {} of pod {}", kube::value_of(target.labels, "k8s.container.name"),
                     kube::value_of(target.labels, "k8s.pod.name"));
}

}  // namespace

std::vector<Target> targets_of(const api::CaptureSpec& spec) {
  const ProcessFilter filter{spec.processes.names, spec.processes.pids};
  std::vector<Target> targets;
  targets.reserve(spec.targets.size());
  for (const api::CaptureTarget& each : spec.targets)
    targets.push_back({Container{each.container_id}, filter, each.labels});
  if (!spec.whole_node) return targets;
  targets.push_back({WholeNode{}, filter, spec.node_labels});
  // Claiming a container for a filter that nothing passes keeps it out of the whole node.
  for (const std::string& id : spec.excluded_containers) targets.push_back({Container{id}, {.pids = {-1}}});
  return targets;
}

Recorder::Recorder(Desk& desk, CaptureOptions options, const api::CaptureStatus& earlier)
    : desk_(desk),
      options_(std::move(options)),
      progress_{.start_time = earlier.start_time, .pods = earlier.pods} {
  if (progress_.start_time == kube::kNoTime) {
    progress_.start_time = desk.read([](const Desk::State& state) {
      return state.spool.size() > 0 ? state.spool.front().start : kube::kNoTime;
    });
  }
  if (progress_.start_time != kube::kNoTime)
    gap_reason_ = earlier.phase == phase::kIdle ? earlier.reason : "AgentRestarted";
}

void Recorder::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    bool shutting_down = false;
    bool courier_done = false;
    desk_.read([&](const Desk::State& state) {
      spec_ = state.spec;
      shutting_down = state.shutting_down;
      courier_done = state.courier_done;
    });
    if (courier_done) break;
    if (spec_.stop || kube::now() >= end()) {
      finish();
    } else if (shutting_down) {
      cut_window();
      progress_.handed_over = true;
    } else if (const Result<> followed = follow_spec(); !followed) {
      cut_window();
      progress_.phase = phase::kFailed;
      progress_.error = followed.error();
    }
    publish();
    if (progress_.over() || progress_.handed_over) break;
    desk_.wait(std::min({next_cut_, next_attempt_, end()}), stop, [&](const Desk::State& state) {
      return state.shutting_down || state.courier_done || state.spec != spec_;
    });
  }
  release_engine();
}

Time Recorder::end() const {
  if (progress_.start_time != kube::kNoTime) return spec_.end_for(progress_.start_time);
  return spec_.end_time == kube::kNoTime ? Time::max() : spec_.end_time;
}

Time Recorder::window_end_after(Time start) const {
  Time next = kube::after(start, spec_.window);
  if (spec_.duration == api::kContinuous) {
    const auto window = std::chrono::duration_cast<Time::duration>(spec_.window);
    next = Time(((start + kShortestWindow).time_since_epoch() / window + 1) * window);
  }
  return next + kShortestWindow >= end() ? Time::max() : next;
}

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
  if (kube::now() >= next_attempt_ || targets_of(spec_) != attached_) {
    PODPROF_TRY(attach());
  }
  if (kube::now() >= next_cut_) {
    cut_window();
    // Counting from the planned moment keeps windows from drifting, unless we have fallen behind.
    next_cut_ = window_end_after(next_cut_);
    if (next_cut_ <= kube::now()) next_cut_ = window_end_after(kube::now());
  }
  return {};
}

Result<> Recorder::attach() {
  attached_ = targets_of(spec_);
  const std::vector<std::optional<Error>> errors = engine_->set_targets(attached_);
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
  bool retry = first_error.has_value();
  for (const std::optional<Error>& error : std::span(errors).subspan(spec_.targets.size())) {
    if (error && error->reason != "ContainerNotFound") return *error;
    retry = retry || error.has_value();
  }
  failing_since_ = std::move(failing);
  next_attempt_ = retry ? now + kAttemptInterval : Time::max();
  count_pods(pods);

  if (!recording_ && pods.empty() && !spec_.whole_node) {
    if (!may_pass(*first_error)) return *first_error;
    progress_.phase = phase::kPending;
    progress_.error = first_error;
  } else if (!std::exchange(recording_, true)) {
    if (progress_.start_time == kube::kNoTime) progress_.start_time = now;
    progress_.phase = phase::kRunning;
    progress_.error.reset();
    next_cut_ = window_end_after(now);
  }
  return {};
}

void Recorder::count_pods(const std::set<std::string>& uids) {
  // The pods that we find first are taken to be those that an agent before us counted.
  if (counted_pods_.empty()) progress_.pods = std::max<int64_t>(progress_.pods - std::ssize(uids), 0);
  for (const std::string& uid : uids) progress_.pods += counted_pods_.insert(uid).second ? 1 : 0;
  if (counted_pods_.size() > kRememberedPods) counted_pods_ = uids;
}

void Recorder::cut_window() {
  if (!recording_) return;
  Window window = engine_->cut();
  if (window.profile.quality) window.profile.quality->notices.merge(notices_);
  notices_.clear();
  packed_.push_back(pack(std::move(window), spec_));
  packed_.back().manifest.gap_reason = std::exchange(gap_reason_, "");
}

void Recorder::release_engine() {
  engine_.reset();
  attached_.clear();
  recording_ = false;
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
    for (Parcel& parcel : packed_) state.spool.push(std::move(parcel));
    state.progress = progress_;
  });
  packed_.clear();
}

}  // namespace podprof::agent
