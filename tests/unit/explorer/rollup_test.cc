#include "explorer/query/rollup.h"
#include "common/base/clock.h"

#include <random>

#include "explorer/library/plan.h"
#include "explorer/library/sums.h"
#include "explorer/query/series.h"
#include "tests/unit/query/profiles.h"

namespace podprof::query {
namespace {

profile::Profile random_window(std::mt19937& random, int64_t minute) {
  const auto pick = [&](const char* stem, unsigned count) { return stem + std::to_string(random() % count); };
  Recording recording;
  for (int i = 0; i < 40; ++i) {
    std::vector<std::string> stack(random() % 4);
    for (std::string& name : stack) name = pick("f", 3);
    recording.add(
        stack, {{"service.name", pick("s", 2)}, {"thread.id", pick("", 1000)}, {"span_id", pick("", 1000)}},
        i, random() % 2 * 5);
  }
  recording.profile.timeline.clear();
  recording.profile.time_nanos = kStart + (minute * kMinute);
  return std::move(recording.profile);
}

TEST(Rollup, HasTheFiguresOfAFullMerge) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  DatasetBuilder everything;
  RollupBuilder stacks;
  RollupBuilder minutes;
  for (int piece = 0; piece < 3; ++piece) {
    RollupBuilder builder;
    for (int i = 0; i < 10; ++i) {
      const profile::Profile window = random_window(random, (piece * 5) + (i / 2));
      ASSERT_TRUE(builder.add(window) && everything.add(window, "test"));
    }
    const PackedRollup packed(std::move(builder).build());
    ASSERT_TRUE(stacks.add_stacks(packed.unpack()) && minutes.add_minutes(packed.unpack_minutes()));
  }
  const Dataset full = std::move(everything).build();
  const Dataset summed = dataset_of(std::move(stacks).build().profile);
  const Dataset timed = must(dataset_of_minutes(std::move(minutes).build(), "test"));
  EXPECT_LE(summed.rows.size(), 2 * (1 + 3 + 9 + 27));
  for (const char* type : {"cpu", "off-cpu"}) {
    EXPECT_EQ(folded(select(summed, {}, type), {{"service.name"}}),
              folded(select(full, {}, type), {{"service.name"}}));
    const auto values = [&](const Dataset& data) {
      return must(time_series(select(data, {.where = {"service.name=s1"}}, type), {}, kMinute))
          .series.at(0)
          .values;
    };
    EXPECT_EQ(values(timed), values(full));
  }
}

TEST(Rollup, TakesInANewTypeAndRefusesANewUnit) {
  Recording first;
  first.add({"a"}, {}, 0);
  Recording second;
  second.add({"b"}, {}, 0, 3);
  second.profile.sample_types[2].type = second.text("delay");
  RollupBuilder builder;
  ASSERT_TRUE(builder.add(first.profile) && builder.add(second.profile));
  second.profile.sample_types[2].unit = second.text("seconds");
  EXPECT_FALSE(builder.add(second.profile));
  const Dataset data = dataset_of(std::move(builder).build().profile);
  EXPECT_EQ(folded(select(data, {}, "delay")), "b 3000000\n");
  EXPECT_EQ(folded(select(data, {}, "samples")), "a 1\n");
}

TEST(Sums, OfAMovingRangeEqualAFullMergeAndAreRefusedPastTheLimit) {
  std::mt19937 random(8);  // NOLINT(bugprone-random-generator-seed)
  std::vector<profile::Profile> windows;
  std::vector<library::ReadyPiece> all;
  for (const int64_t length : {kMinute, kMinute, 10 * kMinute, kHour, kHour, kHour, 10 * kMinute, kMinute}) {
    RollupBuilder builder;
    ASSERT_TRUE(builder.add(windows.emplace_back(random_window(random, std::ssize(all)))));
    all.push_back(
        {std::to_string(all.size()), length, std::make_shared<PackedRollup>(std::move(builder).build())});
  }
  library::Sums sums(kMebibyte, kMebibyte);
  for (const auto& [first, end] : {std::pair(1, 8), {0, 7}, {0, 6}, {3, 5}, {3, 6}, {3, 6}, {4, 8}}) {
    DatasetBuilder everything;
    for (int i = first; i < end; ++i) ASSERT_TRUE(everything.add(windows[i], "test"));
    const Dataset full = std::move(everything).build();
    const Dataset summed =
        must(sums.add_up({all.begin() + first, all.begin() + end}, library::Shape::kStacks, "test"));
    EXPECT_EQ(folded(select(summed), {{"service.name"}}), folded(select(full), {{"service.name"}}));
  }
  using enum library::Shape;
  for (const library::Shape shape : {kStacks, kMinutes, kStacksOverTime})
    EXPECT_EQ(library::Sums(kMebibyte, 100).add_up(all, shape, "test").error().reason, "PastLimit");
}

class Pieces : public testing::Test {
 protected:
  Pieces() {
    for (int64_t start = 0; start < 5 * kHour; start += kMinute)
      windows_.push_back({&place_, std::to_string(start), start, start + kMinute});
  }

  std::map<std::string, size_t> sizes(TimeRange range, const std::string& service = "web") {
    library::Plan plan{.service = service, .range = range};
    for (const library::Window& window : windows_) {
      if (window.end_nanos > range.from && window.start_nanos < range.to)
        plan.found.windows.push_back(&window);
    }
    divide(plan, 5 * kHour);
    std::map<std::string, size_t> found;
    size_t total = 0;
    for (const library::Piece& piece : plan.pieces) {
      total += found[piece.key] = piece.windows.size();
      for (const library::Window* window : piece.windows)
        EXPECT_EQ(piece.clip.bounded(), window->start_nanos < range.from || window->end_nanos > range.to);
    }
    EXPECT_EQ(total, plan.found.windows.size());
    return found;
  }

  static size_t to_read(const std::map<std::string, size_t>& wanted,
                        const std::map<std::string, size_t>& cached) {
    size_t windows = 0;
    for (const auto& [key, size] : wanted) windows += cached.contains(key) ? 0 : size;
    return windows;
  }

  library::Place place_{.id = "store/shop/web/uid-1/1"};
  std::vector<library::Window> windows_;
};

TEST_F(Pieces, ARangeThatMovesReadsOnlyItsEdges) {
  const auto before = sizes({(12 * kMinute) + kSecond, (272 * kMinute) + kSecond});
  EXPECT_EQ(before.size(), 1 + 7 + 4 + 3 + 3 + 2 + 1);
  EXPECT_EQ(to_read(sizes({(13 * kMinute) + kSecond, (273 * kMinute) + kSecond}), before), 3);
}

TEST_F(Pieces, NothingCachedServesOtherWindows) {
  const auto before = sizes({0, 2 * kHour});
  EXPECT_EQ(to_read(sizes({0, 2 * kHour}, "db"), before), 120);
  windows_.erase(windows_.begin());
  EXPECT_EQ(to_read(sizes({0, 2 * kHour}), before), 59);
  place_.id = "store/shop/web/uid-2/1";
  EXPECT_EQ(to_read(sizes({0, 2 * kHour}), before), 119);
}

TEST(Cache, DropsWhatWasUsedLongestAgoAndWhatIsTooOld) {
  Cache<int> cache(25'000);
  for (const char* key : {"a", "b"}) cache.put(key, std::make_shared<int>(1), 10'000);
  cache.find("a");
  cache.put("c", std::make_shared<int>(1), 10'000, Duration(0));
  EXPECT_TRUE(cache.find("a"));
  EXPECT_FALSE(cache.find("b") || cache.find("c"));
}

}  // namespace
}  // namespace podprof::query
