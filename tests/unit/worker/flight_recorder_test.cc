#include <gmock/gmock.h>

#include <filesystem>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/reasons/capture.h"
#include "common/reasons/firing.h"
#include "common/reasons/session.h"
#include "node-agent/worker/held_windows.h"
#include "tests/support/scratch_folder.h"

namespace podprof::agent {
namespace {

using namespace std::chrono_literals;
using kube::Time;
using profile::VitalSigns;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr Time kStart(600000s);

class Judge : public ::testing::Test {
 protected:
  void when(api::TriggerCondition condition) {
    spec.trigger = api::TriggerSpec{.cooldown = 1min, .when = {std::move(condition)}};
  }

  TriggerJudge::Verdict after(Duration length, VitalSigns signs, int64_t oom_kills = 0) {
    signs.time_nanos = Duration(now.time_since_epoch()).count();
    signs.length_nanos = length.count();
    now = kube::after(now, length);
    return judge.judge(spec, std::vector{ContainerReading{"c", signs, oom_kills}});
  }

  TriggerJudge judge;
  api::CaptureSpec spec{
      .targets = {{"containerd://c", {{"k8s.pod.name", "web"}, {"k8s.container.name", "app"}}}}};
  Time now = kStart;
};

TEST_F(Judge, AConditionFiresOnceItHasHeldAndAgainAfterTheCooldown) {
  when({.cpu_above = "80%", .lasting = 3s});
  const VitalSigns busy{.cpu_nanos = 450 * kMillisecond, .cpu_limit_millis = 500};
  for (const VitalSigns& signs : {busy, busy, {.cpu_nanos = 0, .cpu_limit_millis = 500}, busy, busy})
    EXPECT_THAT(after(1s, signs).firings, IsEmpty());
  const std::vector<api::Firing> firings = after(1s, busy).firings;
  ASSERT_THAT(firings, SizeIs(1));
  EXPECT_EQ(firings[0], (api::Firing{.reason = reason::kCpuAbove,
                                     .pod = "web",
                                     .container = "app",
                                     .time = now,
                                     .value = "450m, 90% of its limit",
                                     .start_time = now - 2min,
                                     .end_time = now + 30s}));
  for (int second = 1; second < 60; ++second) EXPECT_THAT(after(1s, busy).firings, IsEmpty());
  EXPECT_THAT(after(1s, busy).firings, SizeIs(1));
}

TEST_F(Judge, AShortBurstIsJudgedWithTheRestOfItsSecond) {
  when({.cpu_above = "500m"});
  EXPECT_THAT(after(10ms, {.cpu_nanos = 10 * kMillisecond}).firings, IsEmpty());
  EXPECT_THAT(after(990ms, {.cpu_nanos = 0}).firings, IsEmpty());
}

TEST_F(Judge, APercentageIsOfTheRequestWhereThereIsNoLimit) {
  when({.cpu_above = "150%"});
  EXPECT_THAT(after(1s, {.cpu_nanos = kSecond}).notices[reason::kTriggerUnusable],
              HasSubstr("pod web has no CPU limit or request"));
  EXPECT_THAT(after(1s, {.cpu_nanos = kSecond}).notices, IsEmpty());
  spec.targets[0].cpu_request_millis = 500;
  EXPECT_EQ(after(1s, {.cpu_nanos = kSecond}).firings.at(0).value, "1000m, 200% of its request");
}

TEST_F(Judge, MemoryAndThrottlingGoByTheirLimits) {
  when({.memory_above = "64Mi"});
  EXPECT_THAT(after(1s, {.working_set_bytes = 63 << 20}).firings, IsEmpty());
  const TriggerJudge::Verdict full =
      after(1s, {.working_set_bytes = 95 << 20, .memory_limit_bytes = 100 << 20});
  EXPECT_EQ(full.firings.at(0).value, "95Mi, 95% of its limit");
  EXPECT_TRUE(full.nears_memory_limit);
  when({.throttled_above = "25%"});
  EXPECT_THAT(after(1s, {.cpu_limit_millis = 100, .periods = 2, .throttled_periods = 1}).firings, IsEmpty());
  EXPECT_EQ(after(1s, {.cpu_limit_millis = 100, .periods = 10, .throttled_periods = 3}).firings.at(0).value,
            "3 of 10 periods");
}

TEST_F(Judge, OneKillFiresOnceHoweverItIsHeardOfAndWhicheverAgentHears) {
  spec.trigger = api::TriggerSpec{.cooldown = 0s, .when = {{.oom_kill = true}}};
  EXPECT_THAT(after(1s, {}, 1).firings, SizeIs(1));
  spec.firings = {{.reason = reason::kOomKill, .pod = "web", .container = "app", .time = now + 1s}};
  EXPECT_THAT(after(1s, {}).firings, IsEmpty());
  spec.firings.push_back({.reason = reason::kCrash, .pod = "web", .container = "app", .time = now});
  TriggerJudge successor;
  successor.resume({{"/web/app/OOMKill", kStart + 1s}});
  EXPECT_EQ(successor.judge(spec, {}).firings.at(0).reason, reason::kCrash);
  EXPECT_THAT(successor.judge(spec, {}).firings, IsEmpty());
}

class Held : public ::testing::Test {
 protected:
  // Passes the next ten seconds, and returns the starts of the windows that are let through.
  std::vector<int64_t> next(std::vector<api::Firing> firings = {}) {
    Upload window{.manifest = {.start = now, .end = now + 10s, .part_bytes = {1000}},
                  .parts = {std::string(1000, 'x')}};
    now += 10s;
    std::vector<int64_t> starts;
    for (const Upload& upload : held->pass({window}, {std::move(firings)}, 30s, now)) {
      account_for(status, upload.manifest, "node");
      if (!upload.parts.empty()) starts.push_back((upload.manifest.start - kStart) / 1s);
    }
    return starts;
  }

  static api::Firing firing_at(Duration when, const char* pod = "web") {
    const Time time = kube::after(kStart, when);
    return {
        .reason = reason::kCrash, .pod = pod, .time = time, .start_time = time - 30s, .end_time = time + 15s};
  }

  testing::ScratchFolder folder;
  SpoolVolume volume{folder.path(), 100'000};
  std::unique_ptr<HeldWindows> held = std::make_unique<HeldWindows>(volume, "uid");
  Time now = kStart;
  api::CaptureStatus status;
};

TEST_F(Held, CalmWindowsAreNeverStoredAndDoNotPileUp) {
  for (int i = 0; i < 200; ++i) EXPECT_THAT(next(), IsEmpty());
  EXPECT_LT(volume.used(), 15'000);
  EXPECT_EQ(status, api::CaptureStatus());
}

TEST_F(Held, OverlappingFiringsStoreEachWindowOnceAndLeaveNoGap) {
  for (int i = 0; i < 9; ++i) next();
  EXPECT_THAT(next({firing_at(100s)}), ElementsAre(70, 80, 90));
  EXPECT_THAT(next({firing_at(110s, "other")}), ElementsAre(100));
  EXPECT_THAT(next(), ElementsAre(110));
  EXPECT_THAT(next(), ElementsAre(120));
  for (int i = 0; i < 6; ++i) EXPECT_THAT(next(), IsEmpty());
  EXPECT_THAT(next({firing_at(200s)}), ElementsAre(170, 180, 190));
  EXPECT_EQ(status.tally.firing_count, 3);
  EXPECT_THAT(status.tally.gaps, IsEmpty());
  EXPECT_THAT(status.tally.quality.notices, IsEmpty());
  EXPECT_EQ(status.fired.at("/web//Crash"), kStart + 200s);
}

TEST_F(Held, LateNewsStoresTheWindowThatHasItsMark) {
  for (int i = 0; i < 9; ++i) next();
  EXPECT_THAT(next({firing_at(75s)}), ElementsAre(40, 50, 60, 70, 80, 90));
  EXPECT_THAT(next(), IsEmpty());
  EXPECT_EQ(status.tally.firings.at(0).end_time, kStart + 90s);
}

TEST_F(Held, TimeThatIsLostWithinAFiringIsAGap) {
  for (int i = 0; i < 9; ++i) next();
  next({firing_at(100s)});
  held->keep_files();
  held = std::make_unique<HeldWindows>(volume, "uid");
  held->cover(firing_at(100s));
  const Upload late{.manifest = {.start = now + 8s,
                                 .end = now + 18s,
                                 .gap_reason = reason::kAgentRestarted,
                                 .part_bytes = {1}},
                    .parts = {"x"}};
  for (const Upload& upload : held->pass({late}, {}, 30s, now + 18s))
    account_for(status, upload.manifest, "node");
  ASSERT_THAT(status.tally.gaps, SizeIs(1));
  EXPECT_EQ(status.tally.gaps[0].reason, reason::kAgentRestarted);
  EXPECT_EQ(status.tally.gaps[0].end_time, now + 8s);
}

TEST_F(Held, SaysWhenThereWasLessThanAskedFor) {
  next({firing_at(10s)});
  EXPECT_THAT(status.tally.quality.notices[reason::kBeforeNotMet], HasSubstr("only 10s before it"));
  EXPECT_EQ(status.tally.firings.at(0).start_time, kStart);

  status = {};
  SpoolVolume small(folder.path(), 2500);
  held = std::make_unique<HeldWindows>(small, "small");
  for (int i = 0; i < 8; ++i) next();
  EXPECT_THAT(next({firing_at(100s)}), ElementsAre(80, 90));
  EXPECT_THAT(status.tally.quality.notices[reason::kBeforeNotMet], HasSubstr("raise agent.spoolSize"));
  held.reset();
}

TEST_F(Held, WindowsOutliveTheAgent) {
  for (int i = 0; i < 4; ++i) next();
  held->keep_files();
  held.reset();
  held = std::make_unique<HeldWindows>(volume, "uid");
  EXPECT_THAT(next({firing_at(50s)}), ElementsAre(20, 30, 40));
}

TEST(CgroupV2, GivesDifferencesOfCountsAndPresentSizes) {
  const testing::ScratchFolder folder;
  const auto write = [&](const char* name, const std::string& text) {
    ASSERT_TRUE(write_file(folder / name, text));
  };
  const auto count = [&](int64_t n) {
    const std::string number = std::to_string(n);
    write("cpu.stat", "usage_usec " + number + "000\nnr_periods " + number + "\nnr_throttled " + number +
                          "\nthrottled_usec " + number + "\n");
    write("memory.events", "oom 9\noom_kill " + number + "\noom_group_kill 7\n");
    write("cpu.pressure",
          "some avg10=0.00 avg60=0.00 avg300=0.00 total=" + number + "\nfull avg10=0.00 total=1\n");
  };
  write("cgroup.controllers", "cpu memory\n");
  write("cpu.max", "25000 100000\n");
  write("memory.max", "max\n");
  write("memory.current", "5000\n");
  write("memory.stat", "active_file 1\ninactive_file 1000\n");
  count(5);
  VitalsMonitor monitor;
  monitor.follow("c", {}, {"/sys/fs/cgroup", folder.path()}, 100);
  count(8);
  EXPECT_EQ(monitor.read(300).at(0).oom_kills, 3);
  EXPECT_THAT(monitor.take().at(0).readings, ElementsAre(VitalSigns{.time_nanos = 100,
                                                                    .length_nanos = 200,
                                                                    .cpu_nanos = 3'000'000,
                                                                    .cpu_limit_millis = 250,
                                                                    .periods = 3,
                                                                    .throttled_periods = 3,
                                                                    .throttled_nanos = 3000,
                                                                    .working_set_bytes = 4000,
                                                                    .cpu_pressure_nanos = 3000}));
  std::filesystem::remove_all(folder.path());
  EXPECT_THAT(monitor.read(400), IsEmpty());
}

}  // namespace
}  // namespace podprof::agent
