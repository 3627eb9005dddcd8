#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

namespace podprof::agent {

// Estimates how many of the targets' samples one CPU's ring had no room for. The kernel does not say whose
// they were, so they are shared out as the ring's latest records were.
class RingLosses {
 public:
  void add_record(uint64_t time, bool is_targets) {
    latest_time_ = time;
    records_ = records_ * kDecay + 1;
    targets_ = targets_ * kDecay + (is_targets ? 1 : 0);
  }

  // The kernel reports a loss only with its next record, which a capture that is ending never reads. But the
  // timer has gone on since a full ring's last record.
  uint64_t lost_while_full(uint64_t now, uint64_t period_nanos) {
    const uint64_t ticks = (std::max(now, latest_time_) - latest_time_) / period_nanos;
    unreported_ += ticks;
    return targets_share_of(ticks);
  }

  // Less what `lost_while_full` has counted.
  uint64_t lost_as_reported(uint64_t records) {
    return targets_share_of(records - std::min(records, std::exchange(unreported_, 0)));
  }

 private:
  static constexpr double kDecay = 0.99;

  [[nodiscard]] uint64_t targets_share_of(uint64_t lost) const {
    return std::llround(static_cast<double>(lost) * targets_ / std::max(records_, 1.0));
  }

  uint64_t latest_time_ = 0;
  uint64_t unreported_ = 0;
  double records_ = 0;
  double targets_ = 0;
};

}  // namespace podprof::agent
