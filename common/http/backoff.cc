#include "common/http/backoff.h"

#include <condition_variable>
#include <mutex>
#include <random>

namespace podprof::http {

Duration Backoff::next() { return with_jitter(std::exchange(current_, std::min(current_ * 2, ceiling_))); }

Duration with_jitter(Duration base) {
  thread_local std::minstd_rand random(std::random_device{}());
  return base + Duration(std::uniform_int_distribution<Duration::rep>(0, base.count() / 2)(random));
}

bool sleep_for(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace podprof::http
