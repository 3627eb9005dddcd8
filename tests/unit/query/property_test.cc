#include <random>

#include "common/profile/pprof.h"
#include "explorer/formats/export.h"
#include "explorer/formats/read.h"
#include "explorer/query/compare.h"
#include "explorer/query/functions.h"
#include "explorer/query/series.h"
#include "explorer/query/tree.h"
#include "tests/unit/query/profiles.h"

namespace podprof::query {
namespace {

using Sums = std::map<std::string, int64_t>;

// Each test holds for random profiles, from the seed that is its parameter.
class Property : public testing::TestWithParam<int> {
 protected:
  uint32_t below(uint32_t bound) { return random_() % bound; }
  std::string function() {
    return std::array{"a", "b", "c", "d e", "名前", "f<g>", "#h", "i 1"}.at(below(8));
  }
  std::string pattern() { return "function=" + function(); }

  profile::Profile random_profile() {
    Recording recording;
    for (uint32_t count = 1 + below(300); count > 0; --count) {
      std::vector<std::string> stack(1 + below(1 + below(6)));
      for (std::string& name : stack) name = function();
      recording.add(stack, {{"k8s.pod.name", std::to_string(below(3))}}, below(9000), below(2) * below(999),
                    below(4));
    }
    if (below(4) == 0) recording.profile.timeline.clear();
    return std::move(recording.profile);
  }

  static Sums sums(const std::vector<Selection>& selections) {
    Sums totals;
    for (const Selection& selection : selections) {
      const Paths paths = collect_paths(selection);
      for (const Path& path : paths.paths) {
        std::string stack;
        for (const uint32_t symbol : paths.steps_of(path)) stack += paths.symbols[symbol].name + ";";
        totals[stack] += path.weight.value;
      }
    }
    return totals;
  }

  std::mt19937 random_{static_cast<uint32_t>(GetParam())};
  const std::string type_ = GetParam() % 2 == 0 ? "cpu" : "off_cpu";
  const profile::Profile profile_ = random_profile();
  const Dataset data_ = dataset_of(profile_);
  const Selection whole_ = select(data_, {}, type_);
  const int64_t total_ = collect_paths(whole_).total.value;
};

TEST_P(Property, MergingKeepsTotals) {
  int64_t stored = 0;
  for (size_t sample = 0; sample < profile_.samples.size(); ++sample)
    stored += profile_.values_of(sample)[*profile_.find_sample_type(type_)];
  EXPECT_EQ(total_, stored);
  const profile::Profile other = random_profile();
  const Dataset alone = dataset_of(other);
  const Dataset merged = dataset_of({&other, &profile_});
  EXPECT_EQ(sums({select(merged, {}, type_)}), sums({whole_, select(alone, {}, type_)}));
}

TEST_P(Property, KeepPlusDropIsTheWhole) {
  const std::string frame = pattern();
  EXPECT_EQ(
      sums({select(data_, {.keep_stack = {frame}}, type_), select(data_, {.drop_stack = {frame}}, type_)}),
      sums({whole_}));
  for (const std::string key : {"k8s.pod.name", "cpu.logical_number"}) {
    EXPECT_EQ(
        sums({select(data_, {.where = {key + "=1"}}, type_), select(data_, {.where = {key + "!=1"}}, type_)}),
        sums({whole_}));
  }
  const int64_t moment = kStart + (below(10'000) * kMillisecond) + below(1000);
  EXPECT_EQ(sums({select(data_, {}, type_, {.to = moment}), select(data_, {}, type_, {.from = moment})}),
            sums({whole_}));
}

TEST_P(Property, FrameFiltersKeepTheTotalAndChangeNothingStored) {
  const Sums before = sums({whole_});
  EXPECT_EQ(collect_paths(select(data_, {.keep_frame = {pattern()}}, type_)).total.value, total_);
  EXPECT_EQ(collect_paths(select(data_, {.drop_frame = {pattern(), pattern()}}, type_)).total.value, total_);
  EXPECT_EQ(sums({select(data_, {}, type_)}), before);
}

TEST_P(Property, EveryViewAddsUp) {
  const Paths paths = collect_paths(whole_, {.attributes = {"k8s.pod.name"}});
  for (const Direction direction : {Direction::kTopDown, Direction::kBottomUp}) {
    std::vector<int64_t> children;  // of the latest node at each depth, going backwards
    const Tree tree = build_tree(paths, {.direction = direction});
    for (auto node = tree.rbegin(); node != tree.rend(); ++node) {
      children.resize(node->depth + 2);
      EXPECT_EQ(node->total.value, node->self + std::exchange(children[node->depth + 1], 0));
      children[node->depth] += node->total.value;
    }
    EXPECT_EQ(children[0], total_);
  }
  int64_t self = 0;
  for (const FunctionRow& row : function_table(paths)) {
    self += row.self.value;
    const FilterTexts filters{.where = {paths.groups.name(row.group)},
                              .keep_stack = {"function=" + paths.symbols[row.symbol].name}};
    EXPECT_EQ(row.total, collect_paths(select(data_, filters, type_)).total);
  }
  EXPECT_EQ(self, total_);

  const Selection part =
      select(data_, {}, type_, {kStart + (below(4000) * kMillisecond), kStart + (7 * kSecond)});
  int64_t in_series = 0;
  for (const Series& series : must(time_series(part, {"k8s.pod.name"}, 333 * kMillisecond)).series) {
    for (const int64_t value : series.values) in_series += value;
  }
  EXPECT_EQ(in_series, collect_paths(part).total.value);
}

TEST_P(Property, FormatsRoundTrip) {
  const Selection chosen =
      select(data_, {.drop_frame = {pattern()}}, type_, {.from = kStart + (below(2) * kSecond)});
  const Dataset from_pprof =
      dataset_of(must(formats::read_profile(encode_pprof(formats::to_profile(chosen, true)))));
  const Grouping grouping{.attributes = {"k8s.pod.name", "cpu.logical_number"}};
  EXPECT_EQ(folded(select(from_pprof), grouping), folded(chosen, grouping));
  if (const std::string text = folded(chosen); !text.empty()) {
    const Dataset from_text = dataset_of(must(formats::read_profile(text)));
    EXPECT_EQ(sums({select(from_text)}), sums({chosen}));
  }
}

TEST_P(Property, ACutFileIsRefused) {
  const std::string bytes = encode_pprof(profile_);
  EXPECT_FALSE(formats::read_profile(bytes.substr(0, below(bytes.size()))));
}

TEST(Gate, RaisesFalseAlarmsNoMoreOftenThanStated) {
  constexpr int kPairs = 4000;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto draw = [&] {
    const int a = std::binomial_distribution(300, 0.5)(random);
    const int b = std::binomial_distribution(300 - a, 0.5)(random);
    return from_folded("m;a " + std::to_string(a) + "\nm;b " + std::to_string(b) + "\nm;c " +
                       std::to_string(300 - a - b));
  };
  int alarms = 0;
  for (int pair = 0; pair < kPairs; ++pair) {
    const Dataset base = draw();
    const Dataset next = draw();
    alarms += std::ranges::any_of(compare(collect_paths(select(base)), collect_paths(select(next))).functions,
                                  [](const FunctionChange& change) { return change.regressed_by(0); });
  }
  const double expected = kPairs * kFalseAlarmRate;
  EXPECT_LT(alarms, expected + (3 * std::sqrt(expected)));
}

INSTANTIATE_TEST_SUITE_P(Seeds, Property, testing::Range(0, 50));

}  // namespace
}  // namespace podprof::query
