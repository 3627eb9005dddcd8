#include "explorer/answers/vitals.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include <nlohmann/json.hpp>

#include "explorer/query/vitals.h"

namespace podprof::answers {
namespace {

using query::ContainerSummary;

constexpr size_t kMostEvents = 200;
constexpr std::array kEventKinds{"other", "start", "exit", "oomKill", "firing"};

// In the series' unit, for the containers that were there at the end. 0 if one of them has none.
double limit_of(const query::Selection& selection, const std::vector<ContainerSummary>& containers,
                int64_t step) {
  const std::string& type = selection.column().type;
  if (type != "cpu" && type != "inuse_space") return 0;
  // A container that has restarted has one summary for each run.
  std::map<std::string, profile::VitalSigns> latest;
  for (const ContainerSummary& container : containers) {
    if (container.vitals.readings.empty()) continue;
    profile::VitalSigns& known = latest[container.name];
    if (container.vitals.readings.back().time_nanos > known.time_nanos)
      known = container.vitals.readings.back();
  }
  double sum = 0;
  for (const auto& [name, reading] : latest) {
    const int64_t limit = type == "cpu" ? reading.cpu_limit_millis : reading.memory_limit_bytes;
    if (limit <= 0) return 0;
    sum += static_cast<double>(limit);
  }
  return type == "cpu" ? sum / 1000 * static_cast<double>(step) : sum;
}

size_t step_of(const query::TimeSeries& series, int64_t time) {
  return static_cast<size_t>(std::max<int64_t>(time - series.start_nanos, 0) / series.step_nanos);
}

size_t last_step_of(const query::TimeSeries& series, const profile::VitalSigns& reading) {
  return step_of(series,
                 reading.time_nanos + std::min(reading.length_nanos - 1, INT64_MAX - reading.time_nanos));
}

// For each step, that of the container that was throttled most.
std::vector<double> throttled_shares(const std::vector<ContainerSummary>& containers,
                                     const query::TimeSeries& series) {
  std::vector<double> shares(series.steps);
  for (const ContainerSummary& container : containers) {
    for (const profile::VitalSigns& reading : container.vitals.readings) {
      if (reading.periods <= 0 || reading.throttled_periods <= 0) continue;
      const double share = std::min(
          1.0, static_cast<double>(reading.throttled_periods) / static_cast<double>(reading.periods));
      const size_t last = last_step_of(series, reading);
      for (size_t step = step_of(series, reading.time_nanos); step <= last && step < shares.size(); ++step)
        shares[step] = std::max(shares[step], share);
    }
  }
  return shares;
}

// For each step, the managed heaps at its last readings, and their pauses within it. Null if none is known.
Json describe_heaps(const std::vector<ContainerSummary>& containers, const query::TimeSeries& series) {
  std::vector<double> used(series.steps);
  std::vector<double> capacity(series.steps);
  std::vector<double> collections(series.steps);
  std::vector<double> paused(series.steps);
  bool is_known = false;
  for (const ContainerSummary& container : containers) {
    size_t filled_until = series.steps;
    for (const profile::VitalSigns& reading : std::views::reverse(container.vitals.readings)) {
      const size_t first = step_of(series, reading.time_nanos);
      if (reading.heap_capacity_bytes < 0 || first >= series.steps) continue;
      is_known = true;
      const size_t end = std::min(last_step_of(series, reading) + 1, std::exchange(filled_until, first));
      for (size_t step = first; step < end; ++step) {
        used[step] += static_cast<double>(reading.heap_used_bytes);
        capacity[step] += static_cast<double>(reading.heap_capacity_bytes);
      }
      collections[first] += static_cast<double>(reading.collections);
      paused[first] += static_cast<double>(std::max<int64_t>(reading.pause_nanos, 0));
    }
  }
  if (!is_known) return nullptr;
  return {{"used", used}, {"capacity", capacity}, {"collections", collections}, {"paused", paused}};
}

}  // namespace

Json describe_vitals(const query::Selection& selection, const query::TimeSeries& series) {
  const std::vector<ContainerSummary> containers = summarise_containers(selection);
  if (containers.empty() || series.step_nanos <= 0) return nullptr;
  Json events = Json::array();
  for (const ContainerSummary& container : containers) {
    for (const profile::ContainerEvent& event : container.vitals.events) {
      const auto kind = static_cast<size_t>(event.kind);
      if (events.size() == kMostEvents || kind >= kEventKinds.size()) continue;
      events.push_back({{"time", milliseconds(event.time_nanos)},
                        {"kind", kEventKinds.at(kind)},
                        {"container", container.name},
                        {"detail", event.detail}});
    }
  }
  return {{"limit", limit_of(selection, containers, series.step_nanos)},
          {"throttled", throttled_shares(containers, series)},
          {"heap", describe_heaps(containers, series)},
          {"events", events}};
}

}  // namespace podprof::answers
