#include "explorer/query/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/profile/profile_type.h"
#include "explorer/query/apportion.h"
#include "explorer/query/suggest.h"

namespace podprof::query {
namespace {

// A condition on one of these is no mistake, even where no sample happens to have it.
constexpr std::array<std::string_view, 25> kStandardAttributes{"k8s.namespace.name",
                                                               "k8s.pod.name",
                                                               "k8s.container.name",
                                                               "k8s.node.name",
                                                               "k8s.deployment.name",
                                                               "k8s.replicaset.name",
                                                               "k8s.statefulset.name",
                                                               "k8s.daemonset.name",
                                                               "k8s.job.name",
                                                               "k8s.cronjob.name",
                                                               "k8s.pod.uid",
                                                               "container.image.name",
                                                               "host.name",
                                                               "host.ip",
                                                               "service.name",
                                                               "service.instance.id",
                                                               "service.version",
                                                               "deployment.environment.name",
                                                               "process.pid",
                                                               "process.executable.name",
                                                               "thread.id",
                                                               "thread.name",
                                                               "thread.state",
                                                               "trace_id",
                                                               "span_id"};

bool has(const Window& window, uint32_t column) { return std::ranges::count(window.columns, column) > 0; }

Result<uint32_t> default_column(const Dataset& data) {
  if (data.columns.empty()) return bad_input("there is no profile to read");
  const Window& first = data.windows.front();
  const auto in_all = [&](uint32_t column) {
    return std::ranges::all_of(data.windows, [&](const Window& window) { return has(window, column); });
  };
  if (in_all(first.default_column)) return first.default_column;
  const auto shared = std::ranges::find_if(first.columns, in_all);
  return shared == first.columns.end() ? first.default_column : *shared;
}

const Column* find_counts(const Dataset& data, const Column& column) {
  if (column.unit == "count") return &column;
  std::string type = column.type == "delay" ? "contentions" : "";
  if (column.type == "cpu" || column.type == "wall") type = "samples";
  if (column.type.ends_with("space")) type = column.type.substr(0, column.type.rfind("space")) + "objects";
  const std::optional<uint32_t> found = data.find_column(type);
  return found ? &data.columns[*found] : nullptr;
}

// The bytes of the objects that a heap profile's column counts.
const Column* find_sizes(const Dataset& data, const Column& column) {
  if (!column.type.ends_with("objects")) return nullptr;
  const std::optional<uint32_t> found =
      data.find_column(column.type.substr(0, column.type.rfind("objects")) + "space");
  return found ? &data.columns[*found] : nullptr;
}

std::vector<uint8_t> match_any(const Dataset& data, std::span<const FramePattern> patterns) {
  std::vector<uint8_t> any(data.frames.size());
  for (const FramePattern& pattern : patterns) {
    const std::vector<bool> matches = pattern.match_all(data);
    for (size_t frame = 0; frame < any.size(); ++frame) any[frame] |= static_cast<uint8_t>(matches[frame]);
  }
  return any;
}

// Clears the stacks that have a matching frame, or those that have none.
void narrow_stacks(const Dataset& data, std::span<const FramePattern> patterns, bool keep,
                   std::vector<uint8_t>& kept) {
  if (patterns.empty()) return;
  const std::vector<uint8_t> matches = match_any(data, patterns);
  for (uint32_t stack = 0; stack < kept.size(); ++stack) {
    if (kept[stack] == 0) continue;
    if (std::ranges::any_of(data.stack(stack), [&](uint32_t frame) { return matches[frame] != 0; }) != keep)
      kept[stack] = 0;
  }
}

Result<> check_time(const Dataset& data, const TimeRange& time) {
  if (!time.bounded()) return {};
  if (time.from >= time.to) return bad_input("the time range ends before it begins");
  for (const Window& window : data.windows) {
    if (window.start_nanos != 0) continue;
    return bad_input(fmt::format("{} does not say when it was taken", data.text(window.source)),
                     "leave out the time range");
  }
  return {};
}

// Calls visit(portion) for each part of `value`, in order of time.
template <typename Visit>
void for_each_portion(int64_t value, const Window& window, std::span<const Moment> moments, Visit visit) {
  if (moments.empty()) visit(Portion{window.start_nanos, window.end_nanos - window.start_nanos, value});
  Wide left = 0;
  for (const Moment& moment : moments) left += std::max<int64_t>(1, moment.length_nanos);
  for (const Moment& moment : moments) {
    const int64_t weight = std::max<int64_t>(1, moment.length_nanos);
    const int64_t part = apportion(value, weight, left);
    visit(Portion{moment.time_nanos, moment.length_nanos, part});
    value -= part;
    left -= weight;
  }
}

}  // namespace

int64_t Portion::before(int64_t time) const {
  return time <= time_nanos ? 0 : apportion(value, time - time_nanos, length_nanos);
}

Result<uint32_t> choose_column(const Dataset& data, std::string_view type) {
  if (type.empty()) return default_column(data);
  const std::optional<profile::ProfileType> known = profile::parse_profile_type(type);
  std::optional<uint32_t> column = data.find_column(type);
  if (!column && known) column = data.find_column(info(*known).sample_type);
  if (!column && type == "cpu") column = data.find_column("samples");  // as folded stacks have
  if (column) return *column;
  std::string present;
  for (const Column& other : data.columns) present += (present.empty() ? "" : ", ") + other.type;
  return bad_input(fmt::format("the profile has no type \"{}\"", type), "choose from " + present);
}

Result<> check_attribute(const Dataset& data, std::string_view key) {
  if (key == kCpuAttribute || std::ranges::count(kStandardAttributes, key) > 0) return {};
  const std::vector<std::string> keys = data.attribute_keys();
  if (std::ranges::count(keys, key) > 0) return {};
  return unknown_name("attribute", key, keys);
}

Result<uint32_t> choose_column(const Dataset& data, const Query& query) {
  std::string_view type = query.type;
  for (const Preset& preset : query.presets) {
    if (type.empty()) type = preset.type;
  }
  return choose_column(data, type);
}

Result<Selection> Selection::of(const Dataset& data, const Query& query) {
  PODPROF_ASSIGN(const uint32_t column, choose_column(data, query));
  PODPROF_TRY(check_time(data, query.time));
  Filters filters = query.filters;
  for (const Preset& preset : query.presets) {
    if (preset.type.empty() || choose_column(data, preset.type) == column) filters += preset.filters;
  }
  for (const Condition& condition : filters.where) {
    PODPROF_TRY(check_attribute(data, condition.key));
  }
  Selection selection(data);
  selection.time_ = query.time;
  selection.set_column(column);
  selection.apply(filters);
  return selection;
}

Selection Selection::in_column(uint32_t column) const {
  Selection other = *this;
  other.set_column(column);
  return other;
}

void Selection::set_column(uint32_t index) {
  column_ = index;
  counts_ = find_counts(*data_, column());
  unit_ = data_->symbols.strings.find(column().unit);
  measures_bytes_ = column().unit == "bytes";
}

void Selection::apply(const Filters& filters) {
  const Dataset& data = *data_;
  kept_contexts_.assign(data.contexts.size(), 1);
  for (const Condition& condition : filters.where) {
    for (uint32_t context = 0; context < kept_contexts_.size(); ++context) {
      if (!condition.holds(data.attribute(context, condition.key))) kept_contexts_[context] = 0;
    }
  }
  kept_stacks_.assign(data.stack_count(), 1);
  for (const FramePattern& pattern : filters.keep_stack)
    narrow_stacks(data, {&pattern, 1}, true, kept_stacks_);
  narrow_stacks(data, filters.drop_stack, false, kept_stacks_);

  shown_frames_ = filters.keep_frame.empty() ? std::vector<uint8_t>(data.frames.size(), 1)
                                             : match_any(data, filters.keep_frame);
  const std::vector<uint8_t> dropped = match_any(data, filters.drop_frame);
  for (size_t frame = 0; frame < dropped.size(); ++frame) {
    if (dropped[frame] != 0) shown_frames_[frame] = 0;
  }
  hides_frames_ = std::ranges::count(shown_frames_, 0) > 0;
}

std::vector<std::string> Selection::sources_without_type() const {
  std::vector<std::string> sources;
  for (const Window& window : data_->windows) {
    const std::string_view source = data_->text(window.source);
    if (!has(window, column_) && std::ranges::count(sources, source) == 0) sources.emplace_back(source);
  }
  return sources;
}

bool Selection::is_timed(const Row& row) const {
  if (row.moment_count == 0) return false;
  const bool waits = data_->moments[row.first_moment].length_nanos > 0;
  return column().timing == (waits ? Timing::kWaits : Timing::kCpuSamples);
}

int64_t Selection::count_samples(const Window& window, uint32_t row) const {
  int64_t count = counts_ == nullptr ? 0 : std::abs(counts_->values[row]);
  if (count == 0 && is_timed(data_->rows[row])) count = data_->rows[row].moment_count;
  // A heap profile's objects are scaled up from one sample in each period of bytes.
  if ((count == 0 || measures_bytes_) && window.period > 0 && window.period_type.unit == unit_ &&
      (measures_bytes_ || column().timing != Timing::kWaits)) {
    const int64_t periods = std::abs(column().values[row]) / window.period;
    count = count == 0 ? periods : std::min(count, periods);
  } else if (counts_ == &column() && window.period > 1 && data_->text(window.period_type.unit) == "bytes") {
    if (const Column* sizes = find_sizes(*data_, column()))
      count = std::min(count, std::abs(sizes->values[row]) / window.period);
  }
  return std::max<int64_t>(1, count);
}

Weight Selection::weigh(const Window& window, uint32_t row) const {
  const int64_t whole = column().values[row];
  if (whole == 0) return {};
  const int64_t count = count_samples(window, row);
  if (!time_.bounded()) return {whole, count};
  const Row& entry = data_->rows[row];
  int64_t value = 0;
  for_each_portion(
      whole, window, is_timed(entry) ? data_->moments_of(entry) : std::span<const Moment>(),
      [&](const Portion& portion) { value += portion.before(time_.to) - portion.before(time_.from); });
  if (value == 0) return {};
  if (value == whole) return {whole, count};
  return {value, std::max<int64_t>(1, std::llround(static_cast<double>(count) * share_of(value, whole)))};
}

void Selection::spread(const Window& window, uint32_t row, std::vector<Portion>& portions) const {
  portions.clear();
  const Row& entry = data_->rows[row];
  if (column().values[row] == 0) return;
  for_each_portion(column().values[row], window,
                   is_timed(entry) ? data_->moments_of(entry) : std::span<const Moment>(),
                   [&](const Portion& portion) { portions.push_back(portion); });
}

}  // namespace podprof::query
