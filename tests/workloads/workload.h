#pragma once

#include <cstdint>
#include <cstdlib>
#include <ctime>

// Keeps a function out of its callers and under its own name.
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

// After a call, keeps it from becoming a jump.
__attribute__((always_inline)) inline void keep_frame() { asm volatile("" ::: "memory"); }

// About a nanosecond a turn, in the caller's own body.
#define SPIN(turns)                                            \
  for (uint64_t turn = (turns), state = 1; turn > 0; --turn) { \
    state *= 0x9e3779b97f4a7c15;                               \
    asm volatile("" : "+r"(state));                            \
  }

inline double seconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

// Workloads run for an amount of CPU time, so that a busy machine gives as many samples as a quiet one.
inline double cpu_seconds() { return seconds_on(CLOCK_PROCESS_CPUTIME_ID); }

inline double number_argument(int argc, char** argv, int index, double otherwise) {
  return index < argc ? std::strtod(argv[index], nullptr) : otherwise;
}

// Seeded, and free of library calls that would show in a profile.
class Random {
 public:
  __attribute__((always_inline)) uint64_t below(uint64_t limit) {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return (state_ >> 33) % limit;
  }

 private:
  uint64_t state_ = 1;
};
