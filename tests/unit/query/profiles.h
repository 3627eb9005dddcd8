#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "explorer/formats/folded.h"
#include "explorer/query/dataset_builder.h"
#include "explorer/query/paths.h"

namespace podprof::query {

inline constexpr int64_t kStart = 1'700'000'000 * kSecond;
inline constexpr int64_t kPeriod = 10 * kMillisecond;

using Labels = std::map<std::string, std::string>;

// Ten seconds of CPU samples and waits, as an agent would write them.
class Recording {
 public:
  Recording() {
    for (const auto& [type, unit] :
         {std::pair("samples", "count"), {"cpu", "nanoseconds"}, {"off_cpu", "nanoseconds"}})
      profile.sample_types.push_back({text(type), text(unit)});
    profile.default_sample_type = text("cpu");
    profile.period_type = profile.sample_types[1];
    profile.period = kPeriod;
    profile.time_nanos = kStart;
    profile.duration_nanos = 10 * kSecond;
  }

  // A CPU sample, or with a length a wait. Times are in milliseconds from the start.
  void add(const std::vector<std::string>& root_first, const Labels& labels, int64_t time, int64_t length = 0,
           uint32_t cpu = 0) {
    const auto [found, is_new] = samples_.try_emplace({root_first, labels}, profile.samples.size());
    if (is_new) {
      std::vector<uint32_t> stack;
      for (const std::string& name : root_first) {
        stack.insert(stack.begin(), profile.locations.size());
        profile.locations.push_back(
            {.lines = {{.function = static_cast<uint32_t>(profile.functions.size())}}});
        profile.functions.push_back({.name = text(name)});
      }
      profile::LabelSet& set = profile.label_sets.emplace_back();
      for (const auto& [key, value] : labels) set.push_back({.key = text(key), .text = text(value)});
      profile.add_sample(stack, profile.label_sets.size() - 1);
    }
    const std::span<int64_t> values = profile.values_of(found->second);
    values[0] += length == 0 ? 1 : 0;
    values[1] += length == 0 ? kPeriod : 0;
    values[2] += length * kMillisecond;
    profile.timeline.push_back({kStart + (time * kMillisecond), length * kMillisecond, found->second, cpu});
  }

  StringId text(std::string_view string) { return profile.strings.intern(string); }

  profile::Profile profile;

 private:
  std::map<std::pair<std::vector<std::string>, Labels>, uint32_t> samples_;
};

template <typename T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().describe());
  return *std::move(result);
}

inline Dataset dataset_of(const std::vector<const profile::Profile*>& profiles) {
  DatasetBuilder builder;
  for (const profile::Profile* profile : profiles) EXPECT_TRUE(builder.add(*profile, "test"));
  return std::move(builder).build();
}

inline Dataset dataset_of(const profile::Profile& profile) { return dataset_of({&profile}); }
inline Dataset from_folded(std::string_view text) { return dataset_of(must(formats::read_folded(text))); }

inline Selection select(const Dataset& data, const FilterTexts& filters = {}, const std::string& type = {},
                        TimeRange time = {}) {
  return must(Selection::of(data, {.type = type, .filters = must(parse_filters(filters)), .time = time}));
}

inline std::string folded(const Selection& selection, const Grouping& grouping = {}) {
  return formats::write_folded(collect_paths(selection, grouping));
}

}  // namespace podprof::query
