#include "node-agent/perf/ring_losses.h"

#include <gtest/gtest.h>

namespace podprof::agent {
namespace {

constexpr uint64_t kPeriod = 10;

// Its last record is at 4,000, and every second one is the targets'.
RingLosses half_the_targets() {
  RingLosses losses;
  for (uint64_t tick = 1; tick <= 400; ++tick) losses.add_record(tick * kPeriod, tick % 2 == 0);
  return losses;
}

TEST(RingLosses, AreSharedOutAsTheLatestRecordsWere) {
  EXPECT_EQ(half_the_targets().lost_as_reported(100), 50);
  EXPECT_EQ(RingLosses().lost_as_reported(100), 0);
}

TEST(RingLosses, AreCountedBeforeTheKernelReportsThemAndOnlyOnce) {
  RingLosses losses = half_the_targets();
  EXPECT_EQ(losses.lost_while_full(5000, kPeriod), 50);
  EXPECT_EQ(losses.lost_as_reported(120), 10);
  EXPECT_EQ(losses.lost_as_reported(20), 10);
}

TEST(RingLosses, AreNoneWhileRecordsStillCome) {
  EXPECT_EQ(half_the_targets().lost_while_full(4009, kPeriod), 0);
  EXPECT_EQ(half_the_targets().lost_while_full(3990, kPeriod), 0);
}

}  // namespace
}  // namespace podprof::agent
