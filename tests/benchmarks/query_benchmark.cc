// The large profile of scripts/benchmarks/query.py, and the timing of the engine on it.
//
//   query_benchmark FILE    writes the profile
//   query_benchmark         loads 50 windows of it, and prints the seconds that each query takes

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <set>

#include "common/base/clock.h"
#include "common/profile/pprof.h"
#include "explorer/query/dataset_builder.h"
#include "explorer/query/tree.h"

namespace podprof {
namespace {

constexpr uint32_t kStacks = 200'000;
constexpr uint32_t kFunctions = 20'000;
constexpr uint32_t kCallSites = 3;
constexpr uint32_t kThreads = 16;
constexpr int kWindows = 50;
constexpr int kRepeats = 5;
constexpr int64_t kPeriod = 20'000'000;

// Each stack branches off an earlier one, as a program's do, and is 20 to 40 frames deep.
profile::Profile large_profile() {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same profile every time
  profile::Profile result{.period = kPeriod, .time_nanos = 28'000'000 * kMinute, .duration_nanos = kMinute};
  const auto text = [&](std::string_view string) { return result.strings.intern(string); };
  result.sample_types = {{text("samples"), text("count")}, {text("cpu"), text("nanoseconds")}};
  result.period_type = result.sample_types[1];
  result.mappings = {{.file = text("/srv/shop"), .limit = 1U << 30}};
  for (uint32_t function = 0; function < kFunctions; ++function) {
    result.functions.push_back(
        {.name = text(fmt::format("shop::module{}::function{}", function % 100, function)),
         .file = text(fmt::format("src/module{}.cc", function % 100))});
    for (int32_t site = 0; site < int32_t{kCallSites}; ++site)
      result.locations.push_back(
          {.mapping = 0, .address = 16 * (result.locations.size() + 1), .lines = {{function, 10 + site}}});
  }
  for (uint32_t thread = 0; thread < kThreads; ++thread)
    result.label_sets.push_back(
        {{.key = text("thread.name"), .text = text(fmt::format("worker-{}", thread))}});
  std::set<std::vector<uint32_t>> seen;
  std::vector<uint32_t> stack;
  while (seen.size() < kStacks) {
    const size_t depth = 20 + (random() % 21);
    if (!seen.empty()) {
      const std::span<const uint32_t> parent = result.stack(random() % seen.size());
      stack.assign(parent.end() - std::min(parent.size(), depth - 1 - (random() % 12)), parent.end());
    }
    while (stack.size() < depth) stack.insert(stack.begin(), random() % result.locations.size());
    if (!seen.insert(stack).second) continue;
    const std::span<int64_t> values = result.values_of(result.add_sample(stack, random() % kThreads));
    values[0] = 1 + (random() % 5);
    values[1] = values[0] * kPeriod;
  }
  return result;
}

query::Dataset many_windows() {
  profile::Profile window = large_profile();
  for (profile::LabelSet& labels : window.label_sets)
    labels.push_back({.key = window.strings.intern("k8s.pod.name")});
  query::DatasetBuilder builder;
  for (int i = 0; i < kWindows; ++i) {
    for (profile::LabelSet& labels : window.label_sets)
      labels.back().text = window.strings.intern(fmt::format("web-{}", i % 10));
    window.time_nanos += kMinute;
    if (!builder.add(window, "benchmark")) throw std::logic_error("the profile was refused");
  }
  return std::move(builder).build();
}

void time_tree(std::string_view name, const query::Dataset& data, const query::Query& query) {
  std::vector<double> seconds;
  size_t nodes = 0;
  for (int i = 0; i < kRepeats; ++i) {
    const auto start = std::chrono::steady_clock::now();
    nodes = build_tree(collect_paths(query::Selection::of(data, query).value())).size();
    seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(seconds);
  fmt::print("{} {} {} {:.3f}\n", name, data.rows.size(), nodes, seconds[kRepeats / 2]);
}

void time_queries() {
  const query::Dataset data = many_windows();
  query::Query query{.filters = query::parse_filters({.where = {"k8s.pod.name=~web-[0-7]"},
                                                      .drop_stack = {"function19999$"},
                                                      .drop_frame = {"file=module7.cc"}})
                                    .value()};
  time_tree("whole", data, query);
  query.time = {data.start_nanos() + (kMinute / 2), data.end_nanos() - (kMinute / 2)};
  time_tree("ranged", data, query);
}

}  // namespace
}  // namespace podprof

int main(int argc, char** argv) try {
  if (argc > 1) return podprof::write_file(argv[1], encode_pprof(podprof::large_profile())) ? 0 : 1;
  podprof::time_queries();
  return 0;
} catch (const std::exception&) {
  return 1;
}
