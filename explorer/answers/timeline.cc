// The flame chart: samples on a real time axis, at the resolution of the screen.
#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>

#include <nlohmann/json.hpp>

#include "explorer/answers/answers.h"
#include "explorer/answers/wakers.h"
#include "explorer/query/lanes.h"

namespace podprof::answers {
namespace {

using query::Dataset;
using query::Lane;
using query::Slice;

constexpr size_t kMaxBoxes = 100'000;
constexpr size_t kMaxDepth = 256;

struct Box {
  uint32_t symbol = 0;
  uint32_t depth = 0;
  int64_t start = 0;
  int64_t end = 0;
};

// Of the slices within one pixel, the stack with most of their time stands for them all.
std::vector<Slice> coarsen(std::span<const Slice> slices, int64_t pixel) {
  std::vector<Slice> shown;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, int64_t> times;
  const auto is_narrow = [&](const Slice& slice) { return slice.end_nanos - slice.start_nanos < pixel; };
  for (size_t i = 0; i < slices.size();) {
    Slice& one = shown.emplace_back(slices[i]);
    if (!is_narrow(one)) {
      ++i;
      continue;
    }
    times.clear();
    int64_t most = 0;
    for (; i < slices.size() && is_narrow(slices[i]) &&
           slices[i].start_nanos / pixel == one.start_nanos / pixel;
         ++i) {
      const Slice& slice = slices[i];
      one.end_nanos = slice.end_nanos;
      const int64_t time = times[{slice.stack, slice.context}] += slice.end_nanos - slice.start_nanos;
      if (time <= most) continue;
      most = time;
      one.stack = slice.stack;
      one.context = slice.context;
    }
  }
  return shown;
}

class Chart {
 public:
  Chart(const query::Selection& selection, int64_t pixel)
      : selection_(selection), data_(selection.data()), pixel_(pixel) {}

  // Neighbours with the same frames from the root up become one box.
  std::vector<Box> boxes_of(std::span<const Slice> slices) {
    std::vector<Box> boxes;
    std::vector<size_t> open;
    for (size_t i = 0; i < slices.size(); ++i) {
      const Slice& slice = slices[i];
      if (i > 0 && parted(slices[i - 1], slice.start_nanos)) open.clear();
      size_t depth = 0;
      const auto add = [&](uint32_t symbol) {
        if (depth >= open.size() || boxes[open[depth]].symbol != symbol) {
          open.resize(depth);
          open.push_back(boxes.size());
          boxes.push_back({symbol, static_cast<uint32_t>(depth), slice.start_nanos});
        }
        boxes[open[depth++]].end = slice.end_nanos;
      };
      add(thread_symbol(slice.context));
      for (const uint32_t frame : data_.stack(slice.stack)) {
        if (depth < kMaxDepth && selection_.shows(frame)) add(frame_symbol(data_.frames[frame]));
      }
      open.resize(depth);
    }
    return boxes;
  }

  // A sampling timer fires a little late now and then, which is no gap.
  [[nodiscard]] bool parted(const Slice& earlier, int64_t next_start) const {
    const bool sampled = selection_.column().timing == query::Timing::kCpuSamples;
    return next_start - earlier.end_nanos >=
           std::max(pixel_, sampled ? (earlier.end_nanos - earlier.start_nanos) / 4 : 0);
  }

  Json take_symbols() { return std::move(symbols_); }

 private:
  uint32_t frame_symbol(const query::Frame& frame) {
    const auto [found, is_new] = frames_.try_emplace({frame.name, frame.binary}, symbols_.size());
    if (is_new) symbols_.push_back(describe(symbol_of(data_, frame)));
    return found->second;
  }

  uint32_t thread_symbol(uint32_t context) {
    if (const auto known = contexts_.find(context); known != contexts_.end()) return known->second;
    const auto value = [&](const char* key) { return data_.attribute(context, key); };
    std::string name = fmt::format("{}[{}] {}[{}]", value("process.executable.name"), value("process.pid"),
                                   value("thread.name"), value("thread.id"));
    if (const std::string pod = value("k8s.pod.name"); !pod.empty()) name += " in " + pod;
    const auto [found, is_new] = threads_.try_emplace(name, symbols_.size());
    if (is_new) symbols_.push_back(describe(query::Symbol{.name = name, .is_group = true}));
    return contexts_[context] = found->second;
  }

  const query::Selection& selection_;
  const Dataset& data_;
  int64_t pixel_;
  Json symbols_ = Json::array();
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> frames_;
  absl::flat_hash_map<uint32_t, uint32_t> contexts_;
  absl::flat_hash_map<std::string, uint32_t> threads_;
};

std::vector<std::string> default_lanes(const query::Selection& selection) {
  const std::vector<std::string> keys = selection.data().attribute_keys();
  const auto has = [&](const char* key) { return std::ranges::count(keys, key) > 0; };
  std::vector<std::string> lanes{has("k8s.node.name") ? "k8s.node.name" : "host.name"};
  if (selection.column().timing != query::Timing::kWaits) {
    lanes.emplace_back(query::kCpuAttribute);
    return lanes;
  }
  // Ids repeat from container to container.
  if (has("k8s.pod.name")) lanes.insert(lanes.end(), {"k8s.pod.name", "k8s.container.name"});
  lanes.insert(lanes.end(), {"process.pid", "thread.name", "thread.id"});
  return lanes;
}

// So that CPU 2 comes before CPU 10.
void sort_lanes(query::Lanes& found) {
  const auto key = [](const std::string& value) {
    return std::pair(value.find_first_not_of("0123456789") == std::string::npos ? value.size() : SIZE_MAX,
                     std::string_view(value));
  };
  std::ranges::sort(found.lanes, [&](const Lane& left, const Lane& right) {
    return std::ranges::lexicographical_compare(found.groups.values[left.group],
                                                found.groups.values[right.group], {}, key, key);
  });
}

bool drops_samples(const query::Query& query) {
  const auto drops = [](const query::Filters& filters) {
    return !filters.where.empty() || !filters.keep_stack.empty() || !filters.drop_stack.empty();
  };
  return drops(query.filters) || std::ranges::any_of(query.presets, drops, &query::Preset::filters);
}

// Tells which stretches of a lane the filters have emptied.
class Hidden {
 public:
  Hidden(const Dataset& data, const query::Query& query, const std::vector<std::string>& lane_by)
      : filtered_(drops_samples(query)) {
    if (!filtered_) return;
    const Result<query::Selection> all = query::Selection::of(data, {.type = query.type, .time = query.time});
    if (Result<query::Lanes> lanes = all ? timeline_lanes(*all, lane_by) : all.error())
      all_ = *std::move(lanes);
  }

  [[nodiscard]] bool possible() const { return filtered_; }

  // The parts of a gap that have samples without the filters. Those that the chart would not part are one.
  [[nodiscard]] std::vector<Slice> within(const Chart& chart, uint32_t group, int64_t start,
                                          int64_t end) const {
    if (!filtered_) return {};
    if (!all_) return {{start, end}};  // without the filters the lanes overlap, so any gap may hide samples
    std::vector<Slice> parts;
    const auto lane = std::ranges::find(all_->lanes, group, &Lane::group);
    if (lane == all_->lanes.end()) return parts;
    auto next = std::ranges::lower_bound(lane->slices, start, {},
                                         [](const Slice& slice) { return slice.end_nanos - 1; });
    for (; next != lane->slices.end() && next->start_nanos < end; ++next) {
      if (parts.empty() || chart.parted(next[-1], next->start_nanos))
        parts.push_back({std::max(start, next->start_nanos)});
      parts.back().end_nanos = std::min(end, next->end_nanos);
    }
    return parts;
  }

 private:
  bool filtered_;
  std::optional<query::Lanes> all_;
};

Json describe_gaps(const Chart& chart, std::span<const Slice> slices, uint32_t group,
                   const query::TimeRange& view, const Hidden& hidden) {
  Json gaps = Json::array();
  const auto add = [&](int64_t start, int64_t end, bool filtered) {
    gaps.push_back({{"start", milliseconds(start - view.from)},
                    {"end", milliseconds(end - view.from)},
                    {"filtered", filtered}});
  };
  Slice earlier{view.from, view.from};
  for (size_t i = 0; i <= slices.size(); ++i) {
    const Slice next = i < slices.size() ? slices[i] : Slice{view.to, view.to};
    if (chart.parted(earlier, next.start_nanos)) {
      for (const Slice& part : hidden.within(chart, group, earlier.end_nanos, next.start_nanos)) {
        if (chart.parted(earlier, part.start_nanos)) add(earlier.end_nanos, part.start_nanos, false);
        add(part.start_nanos, part.end_nanos, true);
        earlier = {part.end_nanos, part.end_nanos};
      }
      if (chart.parted(earlier, next.start_nanos)) add(earlier.end_nanos, next.start_nanos, false);
    }
    earlier = next;
  }
  return gaps;
}

// The runs of slices that hold a match for the search, in all lanes, whether in view or not.
void add_matches(Json& reply, const query::Selection& selection, const query::Lanes& found,
                 const Search& search) {
  constexpr size_t kMostListed = 1000;
  const Dataset& data = selection.data();
  std::vector<bool> matches(data.frames.size());
  for (uint32_t i = 0; i < matches.size(); ++i)
    matches[i] = selection.shows(i) && search.finds(data.text(data.frames[i].name));
  const Chart finest(selection, 1);
  std::vector<std::tuple<int64_t, int64_t, size_t, ptrdiff_t>> runs;  // start, end, lane and depth
  for (size_t lane = 0; lane < found.lanes.size(); ++lane) {
    const Slice* in_run = nullptr;
    for (const Slice& slice : found.lanes[lane].slices) {
      const std::span<const uint32_t> stack = data.stack(slice.stack);
      const auto match = std::ranges::find_if(stack, [&](uint32_t frame) { return matches[frame]; });
      const Slice* earlier = std::exchange(in_run, match == stack.end() ? nullptr : &slice);
      if (in_run == nullptr) continue;
      if (earlier == nullptr || finest.parted(*earlier, slice.start_nanos)) {
        const auto depth =
            std::count_if(stack.begin(), match, [&](uint32_t frame) { return selection.shows(frame); });
        runs.emplace_back(slice.start_nanos, 0, lane, 1 + depth);
      }
      std::get<1>(runs.back()) = slice.end_nanos;
    }
  }
  std::ranges::sort(runs);
  reply["matchCount"] = runs.size();
  Json& list = reply["matches"] = Json::array();
  for (const auto& [start, end, lane, depth] : std::span(runs).first(std::min(runs.size(), kMostListed)))
    list.push_back(
        {{"start", milliseconds(start)}, {"end", milliseconds(end)}, {"lane", lane}, {"depth", depth}});
}

Json describe_boxes(const std::vector<Box>& boxes, int64_t origin) {
  const auto column = [&](auto value) {
    Json list = Json::array();
    for (const Box& box : boxes) list.push_back(value(box));
    return list;
  };
  Json columns;
  columns["symbol"] = column([](const Box& box) { return box.symbol; });
  columns["depth"] = column([](const Box& box) { return box.depth; });
  columns["start"] = column([&](const Box& box) { return milliseconds(box.start - origin); });
  columns["end"] = column([&](const Box& box) { return milliseconds(box.end - origin); });
  return columns;
}

// The lanes at the finest resolution, from `pixel` up, that keeps the reply small.
void draw(Json& reply, const query::Selection& selection, const query::Groups& groups,
          std::span<const Lane> lanes, const query::TimeRange& view, int64_t pixel, const Hidden& hidden) {
  for (;; pixel *= 2) {
    Chart chart(selection, pixel);
    Json list = Json::array();
    size_t count = 0;
    for (const Lane& lane : lanes) {
      const std::vector<Slice> slices = coarsen(lane.slices, pixel);
      const std::vector<Box> boxes = chart.boxes_of(slices);
      count += boxes.size();
      if (count > kMaxBoxes && pixel < view.to - view.from) break;
      Json& entry = list.emplace_back(
          Json{{"name", groups.name(lane.group)}, {"group", attributes(groups, lane.group)}});
      entry["boxes"] = describe_boxes(boxes, view.from);
      entry["gaps"] = describe_gaps(chart, slices, lane.group, view, hidden);
    }
    if (list.size() < lanes.size()) continue;
    reply["lanes"] = std::move(list);
    reply["symbols"] = chart.take_symbols();
    return;
  }
}

}  // namespace

Result<Json> timeline(const Reading& reading, Fields& request) {
  const Dataset& data = reading.selection.data();
  const query::TimeRange& chosen = reading.selection.time();
  std::vector<std::string> lane_by = request.texts("laneBy");
  const query::TimeRange view{request.time("start").value_or(std::max(chosen.from, data.start_nanos())),
                              request.time("end").value_or(std::min(chosen.to, data.end_nanos()))};
  const auto width = static_cast<int64_t>(request.count("width", 1000, 1, 16'000));
  const size_t offset = request.count("offset", 0, 0, INT32_MAX);
  const size_t limit = request.count("limit", 32, 1, 256);
  const Search search(request.text("search"));
  PODPROF_TRY(request.check());
  if (lane_by.empty()) lane_by = default_lanes(reading.selection);
  for (const std::string& key : lane_by) {
    PODPROF_TRY(check_attribute(data, key));
  }
  // Lanes come from the whole selection, so that they stay in place as the view moves.
  PODPROF_ASSIGN(query::Lanes found, timeline_lanes(reading.selection, lane_by));
  if (view.from >= view.to && !found.lanes.empty()) return bad_input("the view ends before it begins");
  sort_lanes(found);
  Json reply = header(reading.selection);
  if (!search.empty()) add_matches(reply, reading.selection, found, search);
  if (const auto partial = lanes_warning(reading.selection)) reply["note"] = partial->text();
  std::span<Lane> page = std::span(found.lanes).subspan(std::min(offset, found.lanes.size()));
  page = page.first(std::min(limit, page.size()));
  for (Lane& lane : page) {
    for (Slice& slice : lane.slices) {
      slice.start_nanos = std::max(slice.start_nanos, view.from);
      slice.end_nanos = std::min(slice.end_nanos, view.to);
    }
    std::erase_if(lane.slices, [](const Slice& slice) { return slice.start_nanos >= slice.end_nanos; });
  }
  query::Query typed = reading.query;
  typed.type = reading.selection.column().type;
  const Hidden hidden(data, typed, lane_by);
  reply.update({{"start", milliseconds(view.from)},
                {"end", milliseconds(view.to)},
                {"laneBy", lane_by},
                {"laneCount", found.lanes.size()},
                {"gapLabel", gap_label(holds_whole_node(data))},
                {"filtered", hidden.possible()}});
  const int64_t pixel = std::max<int64_t>(1, (view.to - view.from) / width);
  draw(reply, reading.selection, found.groups, page, view, pixel, hidden);
  if (data.find_column("wakers")) reply["wakes"] = describe_wakes(data, found.groups, page, view, pixel);
  return reply;
}

}  // namespace podprof::answers
