#pragma once

#include <cstdint>

#include "common/base/clock.h"

namespace podprof::agent::hotspot {

// The times for which a copy of something in the JVM holds. The JVM frees code and classes and reuses their
// addresses, so a copy is checked against the original after a sample that needs it. One check serves every
// sample that was waiting in the ring.
class Freshness {
 public:
  [[nodiscard]] bool needs_check(uint64_t sample_time) const { return checked_ < sample_time; }
  void confirm() { checked_ = monotonic_nanos(); }
  // The original cannot be found. If it was freed, others may have come and gone in its place. If the JVM has
  // ended, the copy is all there is.
  void lose(bool jvm_has_ended) {
    confirm();
    if (!jvm_has_ended) certain_from_ = checked_;
  }

  // If what was here before was in use just now, there is no telling which of the two the waiting samples
  // saw.
  void replace(const Freshness& earlier) {
    constexpr uint64_t kLatelyNanos = 2'000'000'000;
    if (checked_ - earlier.checked_ < kLatelyNanos) certain_from_ = checked_;
  }
  [[nodiscard]] bool is_certain(uint64_t sample_time) const { return sample_time >= certain_from_; }

 private:
  uint64_t checked_ = monotonic_nanos();
  uint64_t certain_from_ = 0;
};

}  // namespace podprof::agent::hotspot
