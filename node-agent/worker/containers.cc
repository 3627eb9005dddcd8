#include "node-agent/worker/containers.h"

#include "common/reasons/firing.h"
#include "node-agent/targets/cgroups.h"

namespace podprof::agent {
namespace {

using kube::Time;
using Kind = profile::ContainerEvent::Kind;

constexpr auto kReadingInterval = std::chrono::seconds(1);
// A kill that the cgroup has counted so shortly before a container's end is the one that ended it.
constexpr auto kSameKill = std::chrono::seconds(5);

int64_t nanos_of(Time time) { return Duration(time.time_since_epoch()).count(); }

}  // namespace

void Containers::learn(const api::CaptureSpec& spec) {
  for (auto& [id, known] : known_) known.is_listed = false;
  for (const api::CaptureTarget& target : spec.targets) learn(target);
  for (const api::CaptureTarget& target : spec.ended_targets) learn(target);
  is_first_spec_ = false;
}

void Containers::learn(const api::CaptureTarget& target) {
  const std::string id(bare_container_id(target.container_id));
  const auto [entry, is_new] = known_.try_emplace(id);
  Known& known = entry->second;
  known.labels = target.labels;
  known.is_listed = known.was_listed = true;
  const bool ends = target.end_time != kube::kNoTime && !std::exchange(known.has_ended, true);
  // What the first spec tells of happened before this agent's time, and another may have reported it.
  if (is_first_spec_) return;
  if (is_new && target.start_time != kube::kNoTime)
    vitals_.add_event(id, known.labels, {nanos_of(target.start_time), Kind::kStart});
  if (!ends) return;
  if (target.ending == reason::kOomKilled && known.last_oom_kill + kSameKill < target.end_time)
    vitals_.add_event(id, known.labels, {nanos_of(target.end_time), Kind::kOomKill});
  vitals_.add_event(id, known.labels, {nanos_of(target.end_time), Kind::kExit, target.ending});
}

void Containers::follow(const api::CaptureSpec& spec, Time now) {
  std::set<std::string> running;
  for (const api::CaptureTarget& target : spec.targets)
    running.emplace(bare_container_id(target.container_id));
  vitals_.keep_only(running);
  if (!vitals_.follows_any()) last_reading_ = now;
  std::erase_if(running, [&](const std::string& id) { return vitals_.follows(id); });
  for (const auto& [id, path] : find_containers(cgroup_root_, running))
    vitals_.follow(id, known_[id].labels, {cgroup_root_, path}, nanos_of(now));
}

std::map<std::string, Labels> Containers::labels_of(const std::map<uint32_t, FoundContainer>& found) const {
  std::map<std::string, Labels> labels;
  for (const auto& [target, container] : found) {
    if (const auto known = known_.find(container.id); known != known_.end())
      labels[container.id] = known->second.labels;
  }
  return labels;
}

Time Containers::next_reading() const {
  return vitals_.follows_any() ? last_reading_ + kReadingInterval : Time::max();
}

void Containers::read(Time now, const HeapsByLabels& heaps) {
  last_reading_ = now;
  for (ContainerReading& reading : vitals_.read(nanos_of(now), heaps)) {
    if (reading.oom_kills > 0) known_[reading.id].last_oom_kill = now;
    readings_.push_back(std::move(reading));
  }
}

void Containers::add_firing(const api::Firing& firing) {
  const auto has = [](const Known& known, const char* key, const std::string& value) {
    return value.empty() || kube::value_of(known.labels, key) == value;
  };
  for (const auto& [id, known] : known_) {
    if (has(known, "k8s.namespace.name", firing.ns) && has(known, "k8s.pod.name", firing.pod) &&
        has(known, "k8s.container.name", firing.container))
      vitals_.add_event(id, known.labels, {nanos_of(firing.time), Kind::kFiring, firing.reason});
  }
}

std::vector<profile::ContainerVitals> Containers::take_vitals() {
  std::erase_if(known_, [](const auto& entry) { return !entry.second.was_listed; });
  for (auto& [id, known] : known_) known.was_listed = known.is_listed;
  return vitals_.take();
}

}  // namespace podprof::agent
