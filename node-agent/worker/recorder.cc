#include "node-agent/worker/recorder.h"

#include "common/base/clock.h"
#include "common/reasons/session.h"

namespace podprof::agent {
namespace {

// How long after a container starts its pod's status may take to reach the agent.
constexpr Duration kStatusDelay = std::chrono::seconds(5);

// The rest is room for what comes until the next look, and while the window before is named.
constexpr double kFullnessToCut = 0.5;
// Longer than between two readings of vital signs, so that it seldom takes a wake-up of its own.
constexpr auto kFullnessInterval = std::chrono::milliseconds(1500);

void move_edges(profile::Profile& profile, std::optional<kube::Time> start, std::optional<kube::Time> end) {
  const auto nanos = [](kube::Time time) { return Duration(time.time_since_epoch()).count(); };
  const int64_t last = end ? nanos(*end) : profile.time_nanos + profile.duration_nanos;
  if (start) profile.time_nanos = nanos(*start);
  profile.duration_nanos = last - profile.time_nanos;
}

bool has_levels(const std::set<profile::ProfileType>& types) {
  return std::ranges::any_of(
      types, [](auto type) { return profile::info(type).aggregation == profile::Aggregation::kLevel; });
}

}  // namespace

void Recorder::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::optional<RecorderMachine::Inputs> inputs;
    shared_.change([&](JobState& state) {
      if (state.uploader_done) return;
      inputs = {state.spec, state.earlier, state.role,
                state.spool.size() > 0 ? state.spool.front().start : kube::kNoTime};
      state.recorder_busy_since = kube::now();
    });
    if (!inputs) break;
    const kube::Time now = kube::now();
    containers_.learn(inputs->spec);
    if (now >= containers_.next_reading())
      containers_.read(now, capture_ ? capture_->read_heaps() : HeapsByLabels());
    TriggerJudge::Verdict verdict = judge_triggers(*inputs, now);
    inputs->cut_now |= capture_ && capture_->fullness() > kFullnessToCut;
    perform_all(machine_.update(*std::move(inputs), kube::now()));
    publish(std::move(verdict));
    if (machine_.progress().has_stopped()) break;
    const kube::Time deadline = std::min({machine_.deadline(), containers_.next_reading(),
                                          capture_ ? now + kFullnessInterval : kube::Time::max(),
                                          firing_ends_.empty() ? kube::Time::max() : *firing_ends_.begin()});
    shared_.wait(deadline, stop, [&known = machine_.inputs()](const JobState& state) {
      return state.uploader_done || state.role != known.role || state.spec != known.spec ||
             state.earlier.hand_over_time != known.earlier.hand_over_time;
    });
  }
  if (held_ && machine_.progress().handed_over) held_->keep_files();
  capture_.reset();
}

TriggerJudge::Verdict Recorder::judge_triggers(RecorderMachine::Inputs& inputs, kube::Time now) {
  const std::vector<ContainerReading> readings = containers_.take_readings();
  inputs.cut_now = std::erase_if(firing_ends_, [&](kube::Time end) { return end <= now; }) > 0;
  if (!inputs.spec.trigger) {
    held_.reset();
    return {};
  }
  if (!held_) held_.emplace(volume_, uid_);
  if (inputs.role == Role::kStandby) return {};
  if (!judge_) resume_firings(inputs.earlier);
  TriggerJudge::Verdict verdict = judge_.value().judge(inputs.spec, readings);
  for (const api::Firing& firing : verdict.firings) {
    containers_.add_firing(firing);
    // Rounded, so that a storm of firings cuts once a second.
    if (firing.end_time > now) firing_ends_.insert(std::chrono::ceil<std::chrono::seconds>(firing.end_time));
  }
  inputs.cut_now |= !verdict.firings.empty() || (verdict.nears_memory_limit && has_levels(options_.types));
  return verdict;
}

// From the status and from what an earlier agent left in the spool, so that none is repeated or cut short.
void Recorder::resume_firings(const api::CaptureStatus& earlier) {
  TriggerJudge& judge = judge_.emplace();
  judge.resume(earlier.fired);
  std::vector<api::Firing> firings = earlier.tally.firings;
  shared_.read([&](const JobState& state) {
    firings.insert(firings.end(), state.spec.firings.begin(), state.spec.firings.end());
    for (size_t i = 0; i < state.spool.size(); ++i) {
      judge.resume(state.spool.at(i).fired);
      std::ranges::copy(state.spool.at(i).tally.firings, std::back_inserter(firings));
    }
  });
  for (const api::Firing& firing : firings) {
    if (!held_ || firing.start_time == kube::kNoTime || firing.end_time < kube::now()) continue;
    held_->cover(firing);
    firing_ends_.insert(firing.end_time);
  }
}

// A container that has only just started is not in the spec yet.
std::map<std::string, Labels> Recorder::await_labels(const std::map<uint32_t, FoundContainer>& found) {
  for (api::CaptureSpec spec = machine_.inputs().spec;;) {
    std::map<std::string, Labels> labels = containers_.labels_of(found);
    Duration patience{};
    for (const auto& [target, container] : found) {
      const auto is_it = [&](const std::string& id) { return id.ends_with(container.id); };
      if (labels.contains(container.id) || std::ranges::any_of(spec.excluded_containers, is_it)) continue;
      patience = std::max(patience, kStatusDelay - Duration(monotonic_nanos() - container.first_ran));
    }
    if (patience <= Duration()) return labels;
    shared_.wait(kube::after(kube::now(), patience), {},
                 [&](const JobState& state) { return state.spec != spec; });
    spec = shared_.read([](const JobState& state) { return state.spec; });
    containers_.learn(spec);
  }
}

void Recorder::perform_all(const Effects& effects) {
  for (const Effect& each : effects)
    perform_all(std::visit([this](const auto& effect) { return perform(effect); }, each));
}

Result<> Recorder::start_capture() {
  const api::CaptureSpec& spec = machine_.inputs().spec;
  options_.frequency = spec.frequency;
  options_.types.clear();
  for (const std::string& name : spec.types) {
    const auto type = profile::parse_profile_type(name);
    if (!type)
      return Error{reason::kUnknownType, "this agent has no profile type " + name, "upgrade the chart"};
    options_.types.insert(*type);
  }
  PODPROF_ASSIGN(capture_, start_(options_));
  return {};
}

Effects Recorder::perform(const effect::StartCapture& /*start*/) {
  const Result<> outcome = start_capture();
  return machine_.on_started(outcome, kube::now());
}

Effects Recorder::perform(const effect::SetTargets& /*set*/) {
  api::CaptureSpec spec = machine_.inputs().spec;
  // It takes BPF to tell a pod's new containers apart.
  if (capture_->sampler() == "perf") spec.followed_pods.clear();
  const SpecTargets wanted =
      targets_of(spec, spec.whole_node || !spec.followed_pods.empty() ? find_pod_cgroups(options_.cgroup_root)
                                                                      : PodCgroups());
  const std::vector<std::optional<Error>> errors = capture_->set_targets(wanted.targets);
  containers_.follow(spec, kube::now());
  return machine_.on_targets_set(wanted, errors, kube::now());
}

Effects Recorder::perform(const effect::PlanCut& plan) {
  capture_->plan_cut(plan.moment);
  return {};
}

Effects Recorder::perform(const effect::DiscardWindow& /*discard*/) {
  capture_->cut({});
  containers_.take_vitals();
  return {};
}

Effects Recorder::perform(const effect::SpoolWindow& spool) {
  containers_.read(kube::now(), capture_->read_heaps());
  Window window = capture_->cut(std::bind_front(&Recorder::await_labels, this));
  std::ranges::move(containers_.take_vitals(), std::back_inserter(window.profile.vitals));
  move_edges(window.profile, spool.start, spool.end);
  if (window.profile.quality)
    window.profile.quality->notices.insert(spool.notices.begin(), spool.notices.end());
  unpublished_.push_back(pack(std::move(window), machine_.inputs().spec));
  unpublished_.back().manifest.gap_reason = spool.gap_reason;
  return {};
}

Effects Recorder::perform(const effect::SpoolGap& gap) {
  unpublished_.push_back({.manifest = {.start = gap.end, .end = gap.end, .gap_reason = gap.reason}});
  return {};
}

Effects Recorder::perform(const effect::EndCapture& /*end*/) {
  capture_.reset();
  containers_.follow({}, kube::now());
  return {};
}

// The last window and the end appear together, so that one status write tells both.
void Recorder::publish(TriggerJudge::Verdict verdict) {
  if (const std::optional<api::TriggerSpec>& trigger = machine_.inputs().spec.trigger; trigger && held_)
    unpublished_ = held_->pass(std::move(unpublished_), std::move(verdict), trigger->before, kube::now());
  shared_.change([&](JobState& state) {
    for (Upload& upload : unpublished_) {
      if (!upload.parts.empty() && !state.spec.output.push.empty()) {
        const auto copy = std::make_shared<const Upload>(upload);
        for (const api::BackendRef& backend : state.spec.output.push) state.outboxes[backend.name].add(copy);
      }
      state.spool.push(std::move(upload));
    }
    state.progress = machine_.progress();
    if (capture_) state.progress.sampler = capture_->sampler();
    state.recorder_busy_since = kube::Time::max();
  });
  unpublished_.clear();
}

}  // namespace podprof::agent
