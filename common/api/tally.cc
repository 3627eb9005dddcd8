#include "common/api/tally.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace podprof::api {
namespace {

template <typename T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

template <typename T>
void keep_latest(std::vector<T>& items, size_t count) {
  std::ranges::stable_sort(items, {}, &T::start_time);
  if (items.size() > count) items.erase(items.begin(), items.end() - static_cast<ptrdiff_t>(count));
}

std::vector<Process> busiest(const std::vector<Process>& processes, size_t count) {
  using Identity = std::tuple<std::string, std::string, std::string, std::string, int64_t, std::string>;
  std::map<Identity, size_t> positions;
  std::vector<Process> merged;
  for (const Process& each : processes) {
    const auto [position, is_new] = positions.try_emplace(
        {each.node, each.ns, each.pod, each.container, each.pid, each.name}, merged.size());
    if (is_new) {
      merged.push_back(each);
    } else {
      merged[position->second].samples += each.samples;
    }
  }
  std::ranges::stable_sort(merged, std::greater(), &Process::samples);
  if (merged.size() > count) merged.resize(count);
  return merged;
}

// One of each kind.
std::vector<Finding> weightiest(std::vector<Finding> findings, size_t count) {
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    return std::tuple(finding.severity == "critical", finding.share);
  });
  std::set<std::string> seen;
  std::erase_if(findings, [&](const Finding& finding) {
    return seen.size() == count || !seen.insert(finding.id).second;
  });
  return findings;
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  quality += other.quality;
  total_value += other.total_value;
  for (const auto& [name, value] : other.self_values) self_values[name] += value;
  append(processes, other.processes);
  artifact_count += other.artifact_count;
  artifact_bytes += other.artifact_bytes;
  append(artifacts, other.artifacts);
  gap_micros += other.gap_micros;
  append(gaps, other.gaps);
  throttling += other.throttling;
  oom_kills += other.oom_kills;
  firing_count += other.firing_count;
  append(firings, other.firings);
  append(findings, other.findings);
  for (const PushTally& more : other.pushes) {
    const auto known = std::ranges::find(pushes, more.name, &PushTally::name);
    PushTally& sum = known == pushes.end() ? pushes.emplace_back(PushTally{more.name}) : *known;
    sum.pushed += more.pushed;
    sum.failed += more.failed;
    if (sum.reason.empty() && !more.message.empty()) {
      sum.reason = more.reason;
      sum.message = more.message;
    }
  }
  return *this;
}

void Tally::add_gaps(const std::vector<Gap>& more) {
  for (const Gap& gap : more) gap_micros += (gap.end_time - gap.start_time).count();
  append(gaps, more);
}

void Tally::trim_lists() {
  processes = busiest(processes, kMaxProcesses);
  keep_latest(artifacts, kMaxArtifacts);
  keep_latest(gaps, kMaxGaps);
  keep_latest(firings, kMaxFirings);
  findings = weightiest(std::move(findings), kMaxFindings);
}

void Tally::trim() {
  const auto kept = hottest(kMaxFunctions);
  self_values = {kept.begin(), kept.end()};
  trim_lists();
  while (quality.notices.size() > kMaxNotices) quality.notices.erase(std::prev(quality.notices.end()));
}

std::vector<std::pair<std::string, double>> Tally::hottest(size_t count) const {
  std::vector<std::pair<std::string, double>> ranked(self_values.begin(), self_values.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  if (ranked.size() > count) ranked.resize(count);
  return ranked;
}

}  // namespace podprof::api
