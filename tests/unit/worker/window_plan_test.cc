#include "node-agent/worker/window_plan.h"

#include <gtest/gtest.h>

namespace podprof::agent {
namespace {

using namespace std::chrono_literals;
using kube::Time;

constexpr Time kStart(1003s);

TEST(WindowPlan, CountsFromThePlannedCutSoThatWindowsDoNotDrift) {
  const WindowPlan plan{.length = 10s};
  EXPECT_EQ(plan.cut_after(kStart), kStart + 10s);
  EXPECT_EQ(plan.next_cut(kStart, kStart + 3s), kStart + 10s);
}

TEST(WindowPlan, LinesUpWithTheClock) {
  const WindowPlan plan{.length = 10s, .on_the_clock = true};
  EXPECT_EQ(plan.cut_after(kStart), Time(1010s));
  EXPECT_EQ(plan.cut_after(Time(1009'900ms)), Time(1020s));
}

TEST(WindowPlan, ALateCutIsNotFollowedByATinyWindow) {
  EXPECT_EQ(WindowPlan{.length = 10s}.next_cut(kStart, kStart + 9900ms), kStart + 19'900ms);
  EXPECT_EQ(WindowPlan{.length = 10s}.next_cut(kStart, kStart + 25s), kStart + 35s);
  const WindowPlan aligned{.length = 10s, .on_the_clock = true};
  EXPECT_EQ(aligned.next_cut(Time(1000s), Time(1009'900ms)), Time(1020s));
}

TEST(WindowPlan, ATinyRestGoesWithTheLastWindow) {
  const WindowPlan plan{.length = 10s, .end = kStart + 20'100ms};
  EXPECT_EQ(plan.cut_after(kStart), kStart + 10s);
  EXPECT_EQ(plan.next_cut(kStart + 10s, kStart + 10s), Time::max());
}

}  // namespace
}  // namespace podprof::agent
