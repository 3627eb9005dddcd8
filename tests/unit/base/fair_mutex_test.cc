#include "common/base/fair_mutex.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

namespace podprof {
namespace {

TEST(FairMutex, LetsAWaiterInThoughAnotherThreadTakesItAgainAtOnce) {
  constexpr int kMostRounds = 5000;
  FairMutex mutex;
  std::atomic<int> rounds = 0;
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && rounds < kMostRounds) {
      const std::lock_guard lock(mutex);
      ++rounds;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  for (int turn = 0, seen = 0; turn < 50; ++turn) {
    while (rounds == seen) std::this_thread::yield();
    const std::lock_guard lock(mutex);
    seen = rounds;
    ASSERT_LT(seen, kMostRounds);
  }
}

}  // namespace
}  // namespace podprof
