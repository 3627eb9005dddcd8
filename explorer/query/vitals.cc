#include "explorer/query/vitals.h"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/profile/cpu_limit.h"

namespace podprof::query {
namespace {

using profile::ContainerEvent;
using profile::ContainerVitals;

constexpr const char* kContainerId = "container.id";
constexpr size_t kMostWarningsOfAKind = 3;

std::string label_of(const ContainerVitals& vitals, const std::string& key) {
  const auto found = vitals.labels.find(key);
  return found == vitals.labels.end() ? "" : found->second;
}

// Two sessions may have read one container at the same time.
template <typename Timed, typename IsRepeat>
void insert_in_order(std::vector<Timed>& all, const Timed& item, IsRepeat is_repeat) {
  const auto place = std::ranges::upper_bound(all, item.time_nanos, {}, &Timed::time_nanos);
  if (place == all.begin() || !is_repeat(*std::prev(place))) all.insert(place, item);
}

std::map<std::string, profile::RunnableTime> runnable_times(const Selection& selection) {
  const Dataset& data = selection.data();
  const std::optional<uint32_t> column = data.find_column("off_cpu");
  if (!column) return {};
  std::vector<int64_t> by_context(data.contexts.size());
  selection.in_column(*column).for_each_sample(
      [&](const Row& row, Weight weight) { by_context[row.context] += weight.value; });
  std::map<std::string, profile::RunnableTime> times;
  std::set<std::pair<std::string, std::string>> threads;
  for (uint32_t context = 0; context < by_context.size(); ++context) {
    if (by_context[context] == 0 || data.attribute(context, "thread.state") != "runnable") continue;
    const std::string id = data.attribute(context, kContainerId);
    times[id].nanos += by_context[context];
    times[id].threads += threads.emplace(id, data.attribute(context, "thread.id")).second ? 1 : 0;
  }
  return times;
}

std::optional<Warning> pause_warning(const ContainerSummary& container) {
  constexpr double kNotableShare = 0.05;
  double paused = 0;
  double length = 0;
  double collections = 0;
  const profile::VitalSigns* last = nullptr;
  for (const profile::VitalSigns& reading : container.vitals.readings) {
    if (reading.pause_nanos < 0) continue;
    paused += static_cast<double>(reading.pause_nanos);
    length += static_cast<double>(reading.length_nanos);
    collections += static_cast<double>(reading.collections);
    last = &reading;
  }
  if (last == nullptr || paused <= length * kNotableShare) return std::nullopt;
  return Warning{
      fmt::format(
          "{} was paused {:.0f}% of the time, by {:.0f} garbage collections, and its heap holds {} of {} MiB",
          container.name, std::min(100.0, 100 * paused / length), collections, last->heap_used_bytes >> 20,
          last->heap_capacity_bytes >> 20),
      "give it a larger heap, or see who allocates with the type alloc"};
}

std::string clock_time(int64_t nanos) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixNanos(nanos), absl::UTCTimeZone());
}

}  // namespace

void merge_vitals(std::vector<ContainerVitals>& all, const std::vector<ContainerVitals>& more) {
  for (const ContainerVitals& vitals : more) {
    auto known = std::ranges::lower_bound(all, vitals.labels, {}, &ContainerVitals::labels);
    if (known == all.end() || known->labels != vitals.labels)
      known = all.insert(known, {.labels = vitals.labels});
    for (const profile::VitalSigns& reading : vitals.readings) {
      if (reading.time_nanos < 0 || reading.length_nanos <= 0) continue;
      insert_in_order(known->readings, reading, [&](const profile::VitalSigns& before) {
        return reading.time_nanos - before.time_nanos < before.length_nanos;
      });
    }
    for (const ContainerEvent& event : vitals.events)
      insert_in_order(known->events, event, [&](const ContainerEvent& before) { return before == event; });
  }
}

std::vector<ContainerSummary> summarise_containers(const Selection& selection) {
  const Dataset& data = selection.data();
  if (data.vitals.empty()) return {};
  std::map<std::string, bool> is_kept;  // by id, of those that have samples
  for (uint32_t context = 0; context < data.contexts.size(); ++context)
    is_kept[data.attribute(context, kContainerId)] |= selection.keeps_context(context);
  const bool keeps_all = std::ranges::all_of(is_kept, [](const auto& entry) { return entry.second; });
  std::map<std::string, profile::RunnableTime> runnable = runnable_times(selection);
  const auto is_outside = [&](const auto& item) {
    return item.time_nanos < selection.time().from || item.time_nanos >= selection.time().to;
  };

  std::vector<ContainerSummary> summaries;
  for (ContainerVitals vitals : data.vitals) {
    const std::string id = label_of(vitals, kContainerId);
    std::erase_if(vitals.readings, is_outside);
    std::erase_if(vitals.events, is_outside);
    if ((!keeps_all && !is_kept[id]) || (vitals.readings.empty() && vitals.events.empty())) continue;
    const std::string pod = label_of(vitals, "k8s.pod.name");
    std::string name = pod.empty() ? "the cgroup" : pod + "/" + label_of(vitals, "k8s.container.name");
    const profile::Throttling throttling = profile::throttling_of(vitals.readings, runnable[id]);
    summaries.push_back({std::move(name), std::move(vitals), throttling});
  }
  return summaries;
}

std::vector<Warning> vital_warnings(const Selection& selection) {
  std::vector<ContainerSummary> containers = summarise_containers(selection);
  std::ranges::stable_sort(containers, std::greater(),
                           [](const ContainerSummary& each) { return each.throttling.throttled_nanos; });
  std::vector<Warning> throttled;
  std::vector<Warning> killed;
  std::vector<Warning> paused;
  for (const ContainerSummary& container : containers) {
    if (is_notable(container.throttling)) {
      throttled.push_back(
          {fmt::format("{} was {}", container.name, describe(container.throttling)),
           fmt::format("raise its CPU limit of {}m", container.vitals.readings.back().cpu_limit_millis)});
    }
    if (std::optional<Warning> pauses = pause_warning(container)) paused.push_back(*std::move(pauses));
    const auto kill =
        std::ranges::find(container.vitals.events, ContainerEvent::Kind::kOomKill, &ContainerEvent::kind);
    if (kill != container.vitals.events.end()) {
      killed.push_back({fmt::format("{} had an OOM kill at {}", container.name, clock_time(kill->time_nanos)),
                        "raise its memory limit, or look for a leak"});
    }
  }
  std::vector<Warning> warnings;
  for (std::vector<Warning>* kind : {&killed, &throttled, &paused}) {
    if (kind->size() > kMostWarningsOfAKind)
      (*kind)[kMostWarningsOfAKind - 1].message +=
          fmt::format(", and {} more containers too", kind->size() - kMostWarningsOfAKind);
    kind->resize(std::min(kind->size(), kMostWarningsOfAKind));
    warnings.insert(warnings.end(), kind->begin(), kind->end());
  }
  return warnings;
}

}  // namespace podprof::query
