#include "explorer/query/lanes.h"

#include <fmt/core.h>

#include <algorithm>

#include "explorer/query/threads.h"

namespace podprof::query {
namespace {

// A thread that takes another name, or runs another program, is still the same.
std::vector<std::string> lasting_thread_keys() {
  std::vector<std::string> keys = thread_keys();
  std::erase(keys, "thread.name");
  std::erase(keys, "process.executable.name");
  return keys;
}

// Tells which slices cannot have happened at once, whatever their lengths say.
class Exclusion {
 public:
  Exclusion(const Dataset& data, Timing timing)
      : threads_(data, lasting_thread_keys()),
        cpus_(data, {"k8s.node.name", "host.name", std::string(kCpuAttribute)}),
        on_cpu_(timing == Timing::kCpuSamples) {}

  [[nodiscard]] bool separates(const Slice& left, const Slice& right) const {
    return threads_.of_context[left.context] == threads_.of_context[right.context] ||
           (on_cpu_ && cpus_.of_context[left.context] == cpus_.of_context[right.context]);
  }

 private:
  Groups threads_;
  Groups cpus_;
  bool on_cpu_;
};

// Ends each slice where the next begins. False if two really overlap.
bool line_up(std::vector<Slice>& slices, const Exclusion& exclusion) {
  std::ranges::sort(slices, {},
                    [](const Slice& slice) { return std::pair(slice.start_nanos, slice.end_nanos); });
  for (size_t i = 1; i < slices.size(); ++i) {
    Slice& earlier = slices[i - 1];
    if (earlier.end_nanos <= slices[i].start_nanos) continue;
    if (!exclusion.separates(earlier, slices[i])) return false;
    earlier.end_nanos = slices[i].start_nanos;
  }
  std::erase_if(slices, [](const Slice& slice) { return slice.start_nanos == slice.end_nanos; });
  return true;
}

}  // namespace

Result<Lanes> timeline_lanes(const Selection& selection, const std::vector<std::string>& group_by) {
  const Dataset& data = selection.data();
  const Column& column = selection.column();
  if (column.timing == Timing::kAllocations)
    return bad_input("allocations take no time, so memory has no timeline of calls", "choose cpu or off-cpu");
  if (std::ranges::none_of(data.rows, [&](const Row& row) { return selection.is_timed(row); })) {
    return bad_input(fmt::format("the profile has no timeline for {}", column.type),
                     "only podprof's own cpu, off-cpu and wakers results say when each sample was taken");
  }
  Lanes result{.groups = Groups(data, group_by)};
  for (uint32_t group = 0; group < result.groups.values.size(); ++group)
    result.lanes.push_back({.group = group});

  std::vector<Portion> portions;
  selection.for_each_row([&](const Window& window, uint32_t index) {
    const Row& row = data.rows[index];
    // A wait and its wake-up are rows of the same kind, in different columns.
    if (!selection.is_timed(row) || column.values[index] == 0) return;
    selection.spread(window, index, portions);
    for (const Portion& portion : portions) {
      const int64_t period = column.unit == "nanoseconds" ? portion.value : window.period;
      const int64_t length =
          portion.length_nanos > 0 ? portion.length_nanos : std::clamp<int64_t>(period, 1, INT32_MAX);
      const Slice slice{std::max(portion.time_nanos, selection.time().from),
                        std::min(portion.time_nanos + length, selection.time().to), row.stack, row.context};
      if (slice.start_nanos < slice.end_nanos)
        result.lanes[result.groups.of_context[row.context]].slices.push_back(slice);
    }
  });

  const Exclusion exclusion(data, column.timing);
  for (Lane& lane : result.lanes) {
    if (line_up(lane.slices, exclusion)) continue;
    return bad_input(
        fmt::format("samples overlap in time in the lane \"{}\"", result.groups.name(lane.group)),
        "also group by what runs one thing at a time: a thread, or a node and its CPU");
  }
  std::erase_if(result.lanes, [](const Lane& lane) { return lane.slices.empty(); });
  std::ranges::sort(result.lanes, {}, [&](const Lane& lane) { return result.groups.values[lane.group]; });
  return result;
}

std::optional<Warning> lanes_warning(const Selection& selection) {
  constexpr double kNoticeableShare = 0.01;
  if (selection.column().timing != Timing::kWaits) return std::nullopt;
  // A row's value has the short waits that were shared out to it, and its moments have only their own
  // lengths.
  const Dataset& data = selection.data();
  double total = 0;
  double shown = 0;
  selection.for_each_sample([&](const Row& row, const Weight& weight) {
    total += static_cast<double>(weight.value);
    for (const Moment& wait : data.moments_of(row)) {
      const Portion whole{wait.time_nanos, wait.length_nanos, wait.length_nanos};
      shown += static_cast<double>(whole.before(selection.time().to) - whole.before(selection.time().from));
    }
  });
  if (shown >= total * (1 - kNoticeableShare)) return std::nullopt;
  return Warning{
      fmt::format("the timeline holds {:.0f}% of the off-CPU time, as most waits under 1 ms have no "
                  "time of their own",
                  100 * shown / total),
      "take totals from the function table or the flame graph"};
}

}  // namespace podprof::query
