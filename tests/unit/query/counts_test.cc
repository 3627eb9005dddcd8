// How many samples a selection rests on, when its allocations happened, and how far it can be trusted.
#include "common/profile/pprof.h"
#include "explorer/formats/export.h"
#include "explorer/query/compare.h"
#include "explorer/query/quality.h"
#include "explorer/query/rollup.h"
#include "explorer/query/sample_counts.h"
#include "explorer/query/series.h"
#include "tests/unit/query/profiles.h"

namespace podprof::query {
namespace {

using profile::Profile;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Type = std::pair<const char*, const char*>;

// A sample for each row of values, in a function of its own: f0, f1 and so on.
Profile profile_of(const std::vector<Type>& types, Type period_type, int64_t period,
                   const std::vector<std::vector<int64_t>>& rows) {
  Profile profile{.period = period, .time_nanos = kStart, .duration_nanos = 10 * kSecond, .label_sets = {{}}};
  const auto text = [&](std::string_view string) { return profile.strings.intern(string); };
  for (const auto& [type, unit] : types) profile.sample_types.push_back({text(type), text(unit)});
  profile.period_type = {text(period_type.first), text(period_type.second)};
  for (const std::vector<int64_t>& values : rows) {
    const std::vector<uint32_t> stack{static_cast<uint32_t>(profile.functions.size())};
    profile.functions.push_back({.name = text("f" + std::to_string(stack[0]))});
    profile.locations.push_back({.lines = {{.function = stack[0]}}});
    std::ranges::copy(values, profile.values_of(profile.add_sample(stack, 0)).begin());
  }
  return profile;
}

int64_t count_of(const Profile& profile, const std::string& type = {}) {
  const Dataset data = dataset_of(profile);
  return total_of(select(data, {}, type)).count;
}

constexpr Type kCpu{"cpu", "nanoseconds"};
constexpr Type kObjects{"alloc_objects", "count"};
constexpr Type kSpace{"alloc_space", "bytes"};

TEST(Counts, OfOtherProducersNeverComeFromAPlaceholderPeriod) {
  EXPECT_EQ(count_of(profile_of({kCpu}, kCpu, kPeriod, {{7 * kPeriod}, {3 * kPeriod}})), 10);
  EXPECT_EQ(count_of(profile_of({kCpu}, kCpu, 1, {{7 * kPeriod}, {3 * kPeriod}})), 10);
  EXPECT_EQ(count_of(profile_of({kCpu}, kCpu, 1, {{70'000'013}, {30'000'001}})), 2);
  EXPECT_EQ(count_of(profile_of({kCpu}, kCpu, 0, {{7 * kPeriod}, {3 * kPeriod}})), 2);
  EXPECT_EQ(count_of(profile_of({kCpu}, {"cpu", "milliseconds"}, 10, {{7 * kPeriod}, {3 * kPeriod}})), 10);
  EXPECT_EQ(count_of(profile_of({{"wall", "microseconds"}}, kCpu, 1, {{70'000}, {30'000}})), 10);
  EXPECT_EQ(count_of(profile_of({{"samples", "count"}, kCpu}, kCpu, 1, {{70'013, 70'013}, {9, 9}})), 2);
  EXPECT_EQ(count_of(profile_of({kSpace}, kSpace, 1, {{1 << 30}, {1 << 20}})), 2);
  constexpr Type kContentions{"contentions", "count"};
  EXPECT_EQ(count_of(profile_of({kContentions, {"delay", "nanoseconds"}}, kContentions, 100, {{700, 9000}})),
            7);
  EXPECT_EQ(count_of(must(formats::read_folded("a 707070700\nb 303030300"))), 10);
  EXPECT_EQ(count_of(must(formats::read_folded("a 7000\nb 3000"))), 10'000);
}

// f0 allocates 100 bytes a second throughout, and f1 a megabyte in the eighth second, from 3 stacks.
Profile timed_allocations() {
  Profile heap = profile_of({kObjects, kSpace}, kSpace, 1, {{100, 1000}, {900, 1'000'000}});
  heap.quality = profile::Quality{.samples = 13};
  for (int second = 0; second < 10; ++second)
    heap.allocations.push_back({kStart + (second * kSecond), 0, 10, 100, 0});
  for (const int64_t bytes : {100'000, 200'000, 300'000})
    heap.allocations.push_back({kStart + (7 * kSecond) + (bytes * 100), 0, 100, bytes, 1});
  heap.allocations.push_back({kStart + (7500 * kMillisecond), 400 * kMillisecond, 600, 400'000, 1});
  for (size_t column = 0; column < 2; ++column) {
    heap.set_stacks_taken(0, column, 10);
    heap.set_stacks_taken(1, column, 3);
  }
  return heap;
}

TimeRange milliseconds(int64_t from, int64_t to) {
  return {kStart + (from * kMillisecond), kStart + (to * kMillisecond)};
}

TEST(Allocations, CountAtTheirOwnTimes) {
  const Dataset data = dataset_of(timed_allocations());
  EXPECT_EQ(folded(select(data, {}, "alloc", milliseconds(0, 5000))), "f0 500\n");
  EXPECT_EQ(folded(select(data, {}, "alloc", milliseconds(7015, 7600))), "f1 600000\n");
  EXPECT_EQ(total_of(select(data, {}, "alloc_objects", milliseconds(7015, 7600))), (Weight{350, 2}));
  EXPECT_THAT(must(time_series(select(data), {}, 5 * kSecond)).series.at(0).values,
              ElementsAre(500, 1'000'500));
  EXPECT_FALSE(timeline_warning(select(data)));
}

TEST(Allocations, WithNoEventAreSpreadOverTheWindow) {
  Profile heap = timed_allocations();
  heap.allocations.pop_back();
  const Dataset cut = dataset_of(heap);
  EXPECT_EQ(folded(select(cut, {}, "alloc", milliseconds(0, 5000))), "f0 500\nf1 200000\n");
  heap.allocations.clear();
  const Dataset old = dataset_of(heap);
  EXPECT_THAT(timeline_warning(select(old)).value_or(Warning{}).message, HasSubstr("memory has no timeline"));
}

// Ten CPU samples, forty waits of one thread with a wake-up each, and 100,000 objects.
Profile old_artifact(uint64_t stacks_taken) {
  Recording recording;
  for (const auto& [type, unit] : {kObjects, kSpace})
    recording.profile.sample_types.push_back({recording.text(type), recording.text(unit)});
  for (int64_t i = 0; i < 40; ++i) {
    if (i < 10) recording.add({"work"}, {{"pod", "a"}}, (i * 100) + 90);
    recording.add({"wait"}, {{"thread.state", "sleeping"}}, i * 100, 50);
    recording.add({"wait"}, {{"thread.state", "runnable"}}, (i * 100) + 50, 1);
  }
  recording.profile.values_of(0)[3] = 100'000;
  recording.profile.values_of(0)[4] = 800'000;
  recording.profile.quality = profile::Quality{.samples = stacks_taken};
  return std::move(recording.profile);
}

TEST(Counts, OfOldArtifactsAreNoMoreThanWereTaken) {
  Profile mixed = old_artifact(10 + 40 + 600);
  EXPECT_EQ(count_of(mixed, "cpu"), 10);
  EXPECT_THAT(count_of(mixed, "off-cpu"), AllOf(testing::Ge(16), testing::Le(40)));
  EXPECT_THAT(count_of(mixed, "alloc"), AllOf(testing::Ge(560), testing::Le(600)));
  const int64_t allocations = count_of(mixed, "alloc");
  narrow_to_label(mixed, "pod", "a");
  EXPECT_EQ(count_of(mixed, "alloc"), allocations);

  Profile waits = old_artifact(10 + 40);
  waits.values_of(0)[3] = waits.values_of(0)[4] = 0;
  EXPECT_EQ(count_of(waits, "off-cpu"), 40);
}

TEST(Counts, SurviveAnExportAndARollup) {
  for (const Profile& profile : {old_artifact(650), timed_allocations()}) {
    const Dataset data = dataset_of(profile);
    RollupBuilder builder;
    ASSERT_TRUE(builder.add(profile));
    Rollup rollup = std::move(builder).build();
    const Dataset summed = dataset_of(rollup.profile);
    const Dataset minutes = must(dataset_of_minutes(std::move(rollup), "test"));
    for (const Column& column : data.columns) {
      for (const Dataset* other : {&summed, &minutes})
        EXPECT_EQ(total_of(select(*other, {}, column.type)), total_of(select(data, {}, column.type)));
      for (const TimeRange range : {TimeRange{}, milliseconds(225, 7600)}) {
        const Selection selection = select(data, {.drop_stack = {"f0"}}, column.type, range);
        const Dataset download =
            dataset_of(must(profile::decode_pprof(encode_pprof(formats::to_profile(selection, false)))));
        EXPECT_EQ(total_of(select(download)), total_of(selection)) << column.type;
      }
    }
  }
}

Result<Comparison> compare_data(const Dataset& base, const Dataset& next) {
  Query base_query;
  Query next_query;
  PODPROF_TRY(agree_on_type(base, next, base_query, next_query));
  return compare(collect_paths(must(Selection::of(base, base_query))),
                 collect_paths(must(Selection::of(next, next_query))));
}

TEST(Compare, ConvertsUnitsOrRefusesThem) {
  const Dataset nanos = dataset_of(profile_of({kCpu}, kCpu, kPeriod, {{kSecond}}));
  const Dataset millis = dataset_of(profile_of({{"cpu", "milliseconds"}}, kCpu, kPeriod, {{2000}}));
  const Comparison one_way = must(compare_data(nanos, millis));
  EXPECT_EQ(one_way.unit, "nanoseconds");
  EXPECT_EQ(one_way.next, (Weight{2 * kSecond, 200}));
  EXPECT_EQ(must(compare_data(millis, nanos)).base, one_way.next);
  EXPECT_EQ(must(compare_data(from_folded("f0 50"), nanos)).next, (Weight{100, 100}));
  const Dataset cycles = dataset_of(profile_of({{"cpu", "cycles"}}, kCpu, 0, {{2000}}));
  EXPECT_THAT(compare_data(nanos, cycles).error().message,
              HasSubstr("in nanoseconds, and the new side in cycles"));
}

TEST(Compare, LeavesOutWhatOurOwnProbesCost) {
  const Comparison comparison =
      must(compare_data(from_folded("main;a 1000"), from_folded("main;a 1000\nmain;a;[podprof] 500")));
  EXPECT_EQ(comparison.next, comparison.base);
  EXPECT_EQ(comparison.functions.size(), 2);
}

TEST(Folded, WithTwoCountsIsRefused) {
  EXPECT_THAT(formats::read_folded("a;b 1 2\na;c 0\t4\n").error().message, HasSubstr("two counts"));
  const Dataset mixed = from_folded("worker 1 2\nmain 4");
  EXPECT_EQ(folded(select(mixed)), "main 4\nworker 1 2\n");
  const Dataset again = from_folded(folded(select(mixed, {.keep_stack = {"worker"}})));
  EXPECT_EQ(collect_paths(select(again)).symbols.at(0).name, "worker 1");
}

TEST(Quality, IsOfTheSelectionAndItsType) {
  Recording recording;
  for (int i = 0; i < 8; ++i)
    recording.add({i == 0 ? "[truncated]" : "main", i < 2 ? "a.so+0x10" : "b"}, {}, i);
  recording.add({"main", "wait"}, {}, 0, 100);
  recording.profile.quality =
      profile::Quality{.samples = 9,
                       .lost = {{"TooManyThreads", 3}},
                       .notices = {{"AllocEstimated", "estimates: raise the budget"}}};
  const auto warnings = [&](const char* type, const FilterTexts& filters = {}) {
    const Dataset data = dataset_of(recording.profile);
    std::vector<std::string> texts;
    for (const Warning& warning : quality_warnings(select(data, filters, type)))
      texts.push_back(warning.text());
    return texts;
  };
  EXPECT_THAT(warnings("cpu"), ElementsAre(AllOf(HasSubstr("12% of cpu stacks"), HasSubstr("unwind tables")),
                                           HasSubstr("13% of frames have no name")));
  EXPECT_THAT(warnings("cpu", {.keep_stack = {"function=b"}}), IsEmpty());
  EXPECT_THAT(warnings("off-cpu"), ElementsAre(HasSubstr("TooManyThreads")));
  recording.profile.quality->notices["TooManyStacks"] = "full: use a shorter window";
  EXPECT_THAT(warnings("cpu").at(0), AllOf(HasSubstr("shorter window"), testing::Not(HasSubstr("unwind"))));
}

TEST(Quality, ANoticeReachesEachTypeThatItConcerns) {
  const auto is_warned = [](const char* notice, const char* sample_type) {
    Recording recording;
    recording.add({"main", "wait"}, {}, 0, 100);
    recording.profile.sample_types.back().type = recording.text(sample_type);
    recording.profile.quality = profile::Quality{.samples = 1, .notices = {{notice, "a cause: a remedy"}}};
    const Dataset data = dataset_of(recording.profile);
    return !quality_warnings(select(data, {}, sample_type)).empty();
  };
  EXPECT_TRUE(is_warned("UprobesRestricted", "alloc_space"));
  EXPECT_TRUE(is_warned("UprobesRestricted", "inuse_space"));
  EXPECT_FALSE(is_warned("UprobesRestricted", "wakers"));
  EXPECT_TRUE(is_warned("TooManyThreads", "wakers"));
}

}  // namespace
}  // namespace podprof::query
