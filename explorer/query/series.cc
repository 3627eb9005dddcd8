#include "explorer/query/series.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/clock.h"

namespace podprof::query {
namespace {

constexpr int64_t kDefaultSteps = 60;

// What lies a moment outside every window goes to the first or last step, so that nothing is lost.
void add_portion(const Portion& portion, const TimeRange& range, const TimeSeries& axis, Series& series) {
  const auto last = static_cast<int64_t>(axis.steps) - 1;
  const int64_t end = portion.before(range.to);
  int64_t done = portion.before(range.from);
  series.total += end - done;
  int64_t step = std::clamp<int64_t>((portion.time_nanos - axis.start_nanos) / axis.step_nanos, 0, last);
  for (; done != end; ++step) {
    const int64_t reached =
        step == last ? end : portion.before(axis.start_nanos + ((step + 1) * axis.step_nanos));
    series.values[step] += reached - std::exchange(done, reached);
  }
}

}  // namespace

int64_t round_step(int64_t span_nanos, int64_t steps) {
  constexpr std::array<int64_t, 16> kMilliseconds{10,      20,      50,        100,       200,    500,
                                                  1'000,   2'000,   5'000,     10'000,    30'000, 60'000,
                                                  300'000, 900'000, 3'600'000, 21'600'000};
  for (const int64_t step : kMilliseconds) {
    if (span_nanos <= step * kMillisecond * steps) return step * kMillisecond;
  }
  return (span_nanos / steps) + 1;
}

Result<TimeSeries> time_series(const Selection& selection, const std::vector<std::string>& sum_by,
                               int64_t step_nanos) {
  const Dataset& data = selection.data();
  if (std::ranges::any_of(data.windows, [](const Window& window) { return window.start_nanos == 0; }))
    return bad_input("a source does not say when it was taken, so there is no time series");
  const TimeRange& range = selection.time();
  const int64_t start = std::max(range.from, data.start_nanos());
  const int64_t end = std::min(range.to, data.end_nanos());
  const int64_t span = end > start ? end - start : 1;
  TimeSeries result{.start_nanos = start,
                    .step_nanos = step_nanos > 0 ? step_nanos : round_step(span, kDefaultSteps),
                    .groups = Groups(data, sum_by)};
  result.steps = ((span - 1) / result.step_nanos) + 1;
  const size_t group_count = result.groups.values.size();
  if (result.steps > kMaxSeriesPoints / std::max<size_t>(1, group_count)) {
    return bad_input(fmt::format("{} series of {} steps pass the limit of {} points", group_count,
                                 result.steps, kMaxSeriesPoints),
                     "choose a longer step or fewer attributes");
  }
  for (uint32_t group = 0; group < group_count; ++group)
    result.series.push_back({.group = group, .values = std::vector<int64_t>(result.steps)});

  std::vector<Portion> portions;
  selection.for_each_row([&](const Window& window, uint32_t row) {
    selection.spread(window, row, portions);
    Series& series = result.series[result.groups.of_context[data.rows[row].context]];
    for (const Portion& portion : portions) add_portion(portion, range, result, series);
  });
  std::erase_if(result.series, [](const Series& series) { return series.total == 0; });
  std::ranges::stable_sort(result.series, {}, [](const Series& series) { return -series.total; });
  return result;
}

}  // namespace podprof::query
