#include "common/kube/work_queue.h"

namespace podprof::kube {
namespace {

constexpr Duration kFirstRetry = std::chrono::milliseconds(20);
constexpr Duration kLongestRetry = std::chrono::seconds(10);
constexpr Duration kLongestDelay = std::chrono::hours(24);  // keeps sums of times from overflowing

}  // namespace

void WorkQueue::add(const std::string& key, Duration delay) {
  const Clock::time_point when = Clock::now() + std::clamp(delay, Duration::zero(), kLongestDelay);
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = due_.try_emplace(key, when);
  if (!is_new) {
    if (entry->second <= when) return;
    order_.erase({std::exchange(entry->second, when), key});
  }
  order_.emplace(when, key);
  changed_.notify_one();
}

std::optional<std::string> WorkQueue::take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !order_.empty(); }) && !stop.stop_requested()) {
    const Clock::time_point first = order_.begin()->first;
    if (first <= Clock::now()) {
      std::string key = std::move(order_.extract(order_.begin()).value().second);
      due_.erase(key);
      return key;
    }
    changed_.wait_until(lock, stop, first, [&] { return order_.begin()->first < first; });
  }
  return std::nullopt;
}

void WorkQueue::run(const Reconcile& reconcile, const std::stop_token& stop) {
  while (const std::optional<std::string> key = take(stop)) {
    const Result<Revisit> outcome = reconcile(*key);
    if (!outcome) {
      add(*key, failing_.try_emplace(*key, kFirstRetry, kLongestRetry).first->second.next());
      continue;
    }
    failing_.erase(*key);
    if (const Revisit& delay = *outcome) add(*key, *delay);
  }
}

}  // namespace podprof::kube
