#include "node-agent/worker/hand_over.h"

#include <gtest/gtest.h>

namespace podprof::agent {
namespace {

using namespace std::chrono_literals;

TEST(HandOver, WaitsForABacklogThatCanStillBeStored) {
  api::NodeCapture capture;
  capture.status.phase = api::phase::kRunning;
  EXPECT_FALSE(could_take_over(capture, false, 1h));
  EXPECT_TRUE(could_take_over(capture, true, 0s));

  capture.status.reason = reason::kStoreUnavailable;
  EXPECT_FALSE(could_take_over(capture, true, 14min));
  EXPECT_TRUE(could_take_over(capture, true, 15min));

  capture.status.reason = reason::kStoreRefused;
  EXPECT_TRUE(could_take_over(capture, true, 0s));
}

TEST(HandOver, AStandbyIsOvertakenWhenTheMomentThatItKnewChanges) {
  const api::CaptureStatus none;
  api::CaptureStatus announced;
  announced.hand_over_time = kube::Time(6000s);
  EXPECT_FALSE(is_overtaken(Role::kStandby, none, announced));
  EXPECT_FALSE(is_overtaken(Role::kStandby, announced, announced));
  EXPECT_TRUE(is_overtaken(Role::kStandby, announced, none));
  EXPECT_FALSE(is_overtaken(Role::kActive, announced, none));
}

TEST(HandOver, ARunThatIsNearlyOverIsFinishedInstead) {
  const kube::Time now(6000s);
  EXPECT_EQ(choose_hand_over_time(now, now + 1min), now + 3s);
  EXPECT_EQ(choose_hand_over_time(now, now + 3s), std::nullopt);
}

}  // namespace
}  // namespace podprof::agent
