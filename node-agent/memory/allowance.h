#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

// Keeps the agent within its cgroup's memory limit, which all its captures share. Thread-safe.
//
// What counts is the agent's anonymous memory and its claims. The cgroup's own figure would not do: it
// includes files and directory entries, which the kernel drops by itself, and other processes.
namespace podprof::agent::memory {

struct Allowance {
  size_t limit = SIZE_MAX;
  size_t used = 0;
  size_t captures = 0;

  // New captures give way first, then caches and detail. What is left is for naming, and for the kernel's
  // memory that nobody counts.
  [[nodiscard]] size_t room_for_captures() const { return room_below(70); }
  [[nodiscard]] bool is_short() const { return room_below(80) == 0; }
  [[nodiscard]] size_t room_for_naming() const { return room_below(90); }
  // So much a capture may record even then, so that a large one cannot take every stack from the others.
  [[nodiscard]] size_t assured_share() const { return limit / 64 / (captures + 1); }

 private:
  [[nodiscard]] size_t room_below(size_t percent) const {
    const size_t mark = limit / 100 * percent;
    return used < mark ? mark - used : 0;
  }
};

// As of now. It costs a few microseconds.
Allowance measure();
// As of the last measure.
bool is_short();

// Asks before a large step of naming, which is left out if the answer is no.
bool has_room_to_name(size_t bytes);
// How often this thread was told no.
uint64_t naming_refusals();

// One capture's memory that the process's size does not show: the kernel's, and what it is going to need.
class Claim {
 public:
  Claim();
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  void add(ptrdiff_t bytes);

 private:
  std::atomic<ptrdiff_t> bytes_ = 0;
};

}  // namespace podprof::agent::memory
