#include "node-agent/samplers/alloc/probe_pace.h"

#include <gmock/gmock.h>

#include <map>

#include "common/base/clock.h"

namespace podprof::agent {
namespace {

constexpr uint64_t kStart = kHour;
constexpr uint64_t kCost = 10 * kMillisecond;

TEST(ProbePace, AFewAreSetAtOnceAndManyTakeAQuarterOfTheTime) {
  ProbePace pace;
  uint64_t now = kStart;
  int in_a_row = 0;
  for (; pace.allows_setting(now); ++in_a_row) pace.spend(now += kCost, kCost);
  EXPECT_THAT(in_a_row, testing::AllOf(testing::Ge(10), testing::Le(15)));

  uint64_t spent = 0;
  for (const uint64_t end = now + kMinute; now < end; now += kCost) {
    if (!pace.allows_setting(now)) continue;
    pace.spend(now, kCost);
    spent += kCost;
  }
  EXPECT_NEAR(static_cast<double>(spent) / kMinute, 0.25, 0.01);
}

TEST(ProbePace, TheContainerThatWasServedLastGoesLast) {
  struct Container {
    uint64_t served_at;
  };
  std::map<int, Container> containers{{1, {30}}, {2, {0}}, {3, {20}}};
  EXPECT_THAT(longest_unserved_first(containers),
              testing::ElementsAre(&containers[2], &containers[3], &containers[1]));
}

}  // namespace
}  // namespace podprof::agent
