#include "node-agent/memory/turn.h"

#include <atomic>
#include <chrono>

namespace podprof::agent::memory {
namespace {

constexpr auto kPatience = std::chrono::seconds(10);

}  // namespace

std::unique_lock<std::timed_mutex> take_turn() {
  static std::timed_mutex mutex;
  static std::atomic<uint64_t> turns = 0;
  static std::atomic<uint64_t> stuck_turn = UINT64_MAX;
  std::unique_lock lock(mutex, std::try_to_lock);
  for (uint64_t turn = turns; !lock && turn != stuck_turn; turn = turns) {
    // ThreadSanitizer knows only the wait that goes by the system's clock.
    if (!lock.try_lock_until(std::chrono::system_clock::now() + kPatience) && turns == turn)
      stuck_turn = turn;
  }
  if (lock) ++turns;
  return lock;
}

}  // namespace podprof::agent::memory
