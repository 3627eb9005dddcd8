#include "explorer/query/wakers.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "common/profile/profile_type.h"
#include "explorer/query/charge.h"

namespace podprof::query {
namespace {

// The innermost of the highest rank.
std::string charged_name(const Dataset& data, std::span<const uint32_t> frames,
                         const std::vector<uint8_t>& ranks) {
  if (frames.empty()) return "[unknown]";
  const uint32_t found =
      std::ranges::max(std::views::reverse(frames), {}, [&](uint32_t frame) { return ranks[frame]; });
  return std::string(data.text(data.frames[found].name));
}

}  // namespace

std::vector<WakerRow> waker_table(const Selection& selection, std::string_view function) {
  const Dataset& data = selection.data();
  std::map<std::pair<uint32_t, uint32_t>, Weight> samples;
  selection.for_each_sample(
      [&](const Row& row, const Weight& weight) { samples[{row.stack, row.context}] += weight; });
  const std::vector<uint8_t> ranks = ranks_of_frames(data);
  std::map<std::array<std::string, 9>, Weight> sums;
  for (const auto& [sample, weight] : samples) {
    const std::span<const uint32_t> stack = data.stack(sample.first);
    const auto name_of_frame = [&](uint32_t frame) { return data.text(data.frames[frame].name); };
    const auto mark = std::ranges::find(stack, profile::kWokenByFrame, name_of_frame);
    if (!function.empty() && std::ranges::find(stack.begin(), mark, function, name_of_frame) == mark)
      continue;
    const auto label = [&, context = sample.second](std::string_view key) {
      return data.attribute(context, key);
    };
    const std::string title = label("waker.process.title");
    sums[{charged_name(data, {stack.begin(), mark}, ranks),
          charged_name(data, {mark == stack.end() ? mark : mark + 1, stack.end()}, ranks),
          label("waker.k8s.pod.name"), label("waker.k8s.container.name"), label("waker.process.pid"),
          title.empty() ? label("waker.process.executable.name") : title, label("waker.thread.id"),
          label("waker.thread.name"), label("futex.address")}] += weight;
  }
  std::vector<WakerRow> rows;
  rows.reserve(sums.size());
  for (const auto& [key, weight] : sums)
    rows.push_back({key[0], key[1], key[2], key[3], key[4], key[5], key[6], key[7], key[8], weight});
  std::ranges::stable_sort(rows, std::greater(), [](const WakerRow& row) { return row.weight.value; });
  return rows;
}

void visit_wakes(const Dataset& data, const std::vector<std::string>& keys, const TimeRange& range,
                 const std::function<void(const Wake&)>& visit) {
  const std::optional<uint32_t> column = data.find_column("wakers");
  for (size_t index = 0; column && index < data.rows.size(); ++index) {
    const Row& row = data.rows[index];
    if (data.columns[*column].values[index] == 0 || data.moments_of(row).empty() ||
        data.attribute(row.context, "waker.thread.id").empty())
      continue;
    std::vector<std::string> waiter;
    std::vector<std::string> waker;
    for (const std::string& key : keys) {
      waiter.push_back(data.attribute(row.context, key));
      const std::string own = data.attribute(row.context, "waker." + key);
      waker.push_back(own.empty() ? waiter.back() : own);  // such as the node
    }
    for (const Moment& wait : data.moments_of(row)) {
      const int64_t end = wait.time_nanos + wait.length_nanos;
      if (end >= range.from && end < range.to) visit({end, wait.length_nanos, &waiter, &waker});
    }
  }
}

std::vector<std::string> conditions_of(const WakerRow& row) {
  std::vector<std::string> conditions;
  for (const auto& [key, value] : {std::pair("k8s.pod.name", row.pod),
                                   {"k8s.container.name", row.container},
                                   {"thread.id", row.thread_id}}) {
    if (!value.empty()) conditions.push_back(equals_condition(key, value));
  }
  return conditions;
}

}  // namespace podprof::query
