#include "node-agent/vitals/vitals_monitor.h"

#include <algorithm>
#include <utility>

namespace podprof::agent {
namespace {

using profile::VitalSigns;

VitalSigns between(const VitalSigns& before, const VitalSigns& reading) {
  VitalSigns after = reading;
  for (const auto count : {&VitalSigns::cpu_nanos, &VitalSigns::periods, &VitalSigns::throttled_periods,
                           &VitalSigns::throttled_nanos, &VitalSigns::cpu_pressure_nanos,
                           &VitalSigns::memory_pressure_nanos, &VitalSigns::io_pressure_nanos}) {
    const bool is_known = before.*count != VitalSigns::kUnknown && after.*count >= before.*count;
    after.*count = is_known ? after.*count - before.*count : VitalSigns().*count;
  }
  after.length_nanos = after.time_nanos - before.time_nanos;
  after.time_nanos = before.time_nanos;
  return after;
}

void add_heap(const HeapSigns& heap, VitalSigns& signs) {
  signs.heap_used_bytes = heap.used_bytes;
  signs.heap_capacity_bytes = heap.capacity_bytes;
  signs.collections = heap.collections;
  signs.pause_nanos = heap.pause_nanos;
}

}  // namespace

void VitalsMonitor::follow(const std::string& id, const Labels& labels, CgroupFiles files, int64_t now) {
  std::optional<CgroupCounters> first = files.read();
  if (!first) return;
  first->time_nanos = now;
  followed_.insert_or_assign(id, Followed{labels, std::move(files), *first});
}

void VitalsMonitor::keep_only(const std::set<std::string>& ids) {
  std::erase_if(followed_, [&](const auto& entry) { return !ids.contains(entry.first); });
}

std::vector<ContainerReading> VitalsMonitor::read(int64_t now, const HeapsByLabels& heaps) {
  std::vector<ContainerReading> readings;
  for (auto& [id, container] : followed_) {
    std::optional<CgroupCounters> counters = container.files.read();
    if (!counters) continue;
    counters->time_nanos = now;
    const CgroupCounters before = std::exchange(container.last, *counters);
    if (now <= before.time_nanos) continue;  // the clock was set back
    ContainerReading& reading = readings.emplace_back(ContainerReading{
        id, between(before, *counters), std::max<int64_t>(counters->oom_kills - before.oom_kills, 0)});
    if (const auto heap = heaps.find(container.labels); heap != heaps.end())
      add_heap(heap->second, reading.signs);
    vitals_of(id, container.labels).readings.push_back(reading.signs);
    if (reading.oom_kills > 0)
      add_event(id, container.labels, {now, profile::ContainerEvent::Kind::kOomKill});
  }
  return readings;
}

profile::ContainerVitals& VitalsMonitor::vitals_of(const std::string& id, const Labels& labels) {
  profile::ContainerVitals& vitals = window_[id];
  if (vitals.labels.empty()) vitals.labels = labels;
  return vitals;
}

void VitalsMonitor::add_event(const std::string& id, const Labels& labels, profile::ContainerEvent event) {
  std::vector<profile::ContainerEvent>& events = vitals_of(id, labels).events;
  const auto place =
      std::ranges::upper_bound(events, event.time_nanos, {}, &profile::ContainerEvent::time_nanos);
  events.insert(place, std::move(event));
}

std::vector<profile::ContainerVitals> VitalsMonitor::take() {
  std::vector<profile::ContainerVitals> all;
  for (auto& [id, vitals] : std::exchange(window_, {})) all.push_back(std::move(vitals));
  return all;
}

}  // namespace podprof::agent
