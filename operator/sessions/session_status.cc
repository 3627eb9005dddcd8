#include "operator/sessions/session_status.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "common/base/words.h"
#include "common/profile/cpu_limit.h"
#include "common/reasons/session.h"

namespace podprof::control {
namespace {

namespace phase = api::phase;

constexpr size_t kTopFunctions = 10;
constexpr size_t kListedNodes = 20;

double ratio(double part, double whole) { return whole <= 0 ? 0 : std::round(part / whole * 1e4) / 1e4; }

// Only the whole is 1.
double share(uint64_t part, uint64_t whole) {
  return std::min(ratio(static_cast<double>(part), static_cast<double>(whole)), part < whole ? 0.9999 : 1);
}

api::QualityStatus quality_of(const api::Tally& tally) {
  const profile::Quality& counts = tally.quality;
  api::QualityStatus quality{.complete_stacks = share(counts.complete_stacks, counts.samples),
                             .named_frames = share(counts.named_frames, counts.frames),
                             .lost_samples = counts.lost,
                             .agent_cpu_seconds = ratio(counts.agent_cpu_nanos, 1e9),
                             .bpf_cpu_seconds = ratio(counts.bpf_cpu_nanos, 1e9),
                             .gap_seconds = ratio(tally.gap_micros, 1e6),
                             .gaps = tally.gaps};
  for (const auto& [type, of_type] : counts.by_type) {
    quality.by_type[type] = {of_type.samples, share(of_type.complete_stacks, of_type.samples),
                             share(of_type.named_frames, of_type.frames), of_type.incomplete};
  }
  for (const auto& [reason, message] : counts.notices) quality.notices.push_back({reason, message});
  return quality;
}

api::VitalsStatus vitals_of(const api::Tally& tally) {
  const profile::Throttling& throttling = tally.throttling;
  std::vector<std::string> sentences;
  if (tally.oom_kills > 0)
    sentences.push_back("The targets had " + counted(tally.oom_kills, "OOM kill") +
                        ": raise their memory limits, or look for a leak.");
  if (is_notable(throttling))
    sentences.push_back("The targets were " + describe(throttling) + ": `podprof threads` tells which.");
  return {throttling.periods, throttling.throttled_periods, ratio(throttling.throttled_nanos, 1e9),
          tally.oom_kills, absl::StrJoin(sentences, " ")};
}

api::NodesStatus nodes_of(const std::vector<NodeStatus>& states) {
  api::NodesStatus nodes{.total = std::ssize(states)};
  for (const NodeStatus& each : states) nodes.items.push_back(each.state);
  const auto in = [&](const char* wanted) {
    return std::ranges::count(nodes.items, wanted, &api::NodeState::phase);
  };
  nodes.running = in(phase::kRunning);
  nodes.succeeded = in(phase::kSucceeded);
  nodes.failed = in(phase::kFailed);
  std::ranges::stable_sort(nodes.items, {}, [](const api::NodeState& node) {
    return std::tuple(node.phase != phase::kFailed, node.reason.empty(),
                      node.reason == reason::kAgentStarting);
  });
  if (nodes.items.size() > kListedNodes) nodes.items.resize(kListedNodes);
  return nodes;
}

}  // namespace

Summary summary_of(const api::SessionStatus& status) {
  const kube::Condition* finished = kube::find_condition(status.conditions, "Finished");
  if (finished == nullptr) return {status.phase};
  return {status.phase, finished->reason, finished->message};
}

void set_conditions(api::SessionStatus& status, const api::ProfileSession& session, const Summary& summary,
                    Time now) {
  const bool failed = summary.phase == phase::kFailed;
  const bool finished =
      failed || summary.phase == phase::kSucceeded || summary.phase == phase::kPartiallySucceeded;
  const bool serving = session.spec.continuous() && summary.reason == reason::kCapturing;
  const bool cut_off = session.spec.continuous() && is_refusal(summary.reason);
  const bool ready = session.spec.readiness == "Accepted" || (finished && !failed && !cut_off) || serving;

  std::vector<kube::Condition> conditions;
  const auto add = [&](const char* type, bool holds, bool explained) {
    kube::Condition condition{type,
                              holds ? "True" : "False",
                              summary.reason,
                              explained ? kube::clip(summary.message, 2048) : "",
                              session.meta.generation,
                              std::chrono::floor<std::chrono::seconds>(now)};
    const kube::Condition* before = kube::find_condition(status.conditions, type);
    if (before != nullptr && before->status == condition.status) {
      condition.last_transition_time = before->last_transition_time;
    }
    conditions.push_back(std::move(condition));
  };
  add("Finished", finished, true);
  add("Ready", ready, true);
  add("Reconciling", !ready && !finished, !ready && !finished);
  add("Stalled", !ready && finished, !ready && finished);

  status.phase = summary.phase;
  status.conditions = std::move(conditions);
  status.observed_generation = session.meta.generation;
  if (finished && !status.finished()) status.completion_time = now;
}

void set_totals(api::SessionStatus& status, api::Tally tally, const std::vector<NodeStatus>& states) {
  for (const NodeStatus& each : states) tally.add_gaps(each.unreported);
  tally.trim();

  status.samples = tally.quality.samples;
  status.findings = tally.findings;
  status.top_functions.clear();
  for (const auto& [name, value] : tally.hottest(kTopFunctions)) {
    status.top_functions.push_back({name, ratio(value, tally.total_value)});
  }
  status.processes = tally.processes;
  status.quality = tally == api::Tally{} ? std::nullopt : std::optional(quality_of(tally));
  status.vitals = vitals_of(tally);
  status.nodes = nodes_of(states);
  status.artifacts.total = tally.artifact_count;
  status.artifacts.bytes = tally.artifact_bytes;
  status.artifacts.items = tally.artifacts;
  status.push = tally.pushes;
}

void list_backends(api::SessionStatus& status, const api::ProfileSession& session, const Config& config) {
  const std::vector<api::PushTally> reported = std::exchange(status.push, {});
  for (const std::string& name : session.spec.output.push) {
    if (std::ranges::count(status.push, name, &api::PushTally::name) > 0) continue;
    const auto found = std::ranges::find(reported, name, &api::PushTally::name);
    api::PushTally& push = status.push.emplace_back(found == reported.end() ? api::PushTally{name} : *found);
    if (const auto backend = config.backend_for(session.meta.ns, name); !backend) {
      push.reason = backend.error().reason;
      push.message = backend.error().describe();
    }
  }
}

Summary with_push_trouble(Summary summary, const api::SessionStatus& status) {
  const bool over = summary.phase != phase::kPending && summary.phase != phase::kRunning;
  const auto troubled = std::ranges::find_if(status.push, [&](const api::PushTally& push) {
    return !push.reason.empty() || (over && push.failed > 0);
  });
  if (troubled != status.push.end())
    summary.message += "; not everything was pushed to " + troubled->name + ": see status.push";
  return summary;
}

}  // namespace podprof::control
