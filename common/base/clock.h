#pragma once

#include <chrono>
#include <cstdint>

namespace podprof {

// In nanoseconds, as the times of samples and windows are.
inline constexpr int64_t kMillisecond = 1'000'000;
inline constexpr int64_t kSecond = 1000 * kMillisecond;
inline constexpr int64_t kMinute = 60 * kSecond;
inline constexpr int64_t kHour = 60 * kMinute;

// CLOCK_MONOTONIC, by which BPF stamps its samples.
inline uint64_t monotonic_nanos() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

}  // namespace podprof
