#include "explorer/query/rollup.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "common/base/clock.h"
#include "common/profile/levels.h"
#include "explorer/query/apportion.h"
#include "explorer/query/dataset_builder.h"
#include "explorer/query/footprint.h"
#include "explorer/query/intern.h"
#include "explorer/query/last_readings.h"
#include "explorer/query/readings.h"
#include "explorer/query/sample_counts.h"

namespace podprof::query {
namespace {

using profile::Profile;

constexpr uint32_t kNone = UINT32_MAX;
constexpr size_t kLineOverhead = 64;
constexpr size_t kMaxSampleTypes = 32;
constexpr int64_t kMaxNanos = INT64_MAX / 4;

bool is_zero(std::span<const int64_t> values) {
  return std::ranges::all_of(values, [](int64_t value) { return value == 0; });
}

// Two indexes as one key, which hashes in one step.
uint64_t joined(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

bool has_label(const Profile& profile, const profile::LabelSet& labels, std::string_view key,
               std::string_view value) {
  return std::ranges::any_of(labels, [&](const profile::Label& label) {
    return profile.strings[label.key] == key && profile.strings[label.text] == value;
  });
}

}  // namespace

class RollupBuilder::Summer {
 public:
  Result<> begin(const Profile& from) {
    counts_ = sample_counts(from);
    PODPROF_TRY(admit(from));
    from_ = &from;
    strings_.assign(from.strings.size(), kNone);
    mappings_.assign(from.mappings.size(), kNone);
    functions_.assign(from.functions.size(), kNone);
    locations_.assign(from.locations.size(), kNone);
    label_sets_.assign(from.label_sets.size(), kNone);
    if (sum_.sample_types.empty()) {
      sum_.default_sample_type = text(from.default_sample_type);
      sum_.period_type = {text(from.period_type.type), text(from.period_type.unit)};
      sum_.period = from.period;
    }
    columns_.clear();
    for (const profile::ValueType& type : from.sample_types) {
      const size_t column = sum_.find_sample_type(from.strings[type.type]).value_or(sum_.sample_types.size());
      columns_.push_back(2 * column);
      columns_.push_back((2 * column) + 1);
      if (column < sum_.sample_types.size()) continue;
      sum_.sample_types.push_back({text(type.type), text(type.unit)});
      values_.resize(values_.size() + 2, std::vector<int64_t>(sum_.samples.size()));
    }
    find_levels();
    if (const auto [start, end] = span_of(from); start > 0) {
      end_nanos_ = std::max(end_nanos_, end);
      sum_.time_nanos = sum_.time_nanos == 0 ? start : std::min(sum_.time_nanos, start);
    }
    if (from.quality) sum_.quality = sum_.quality.value_or(profile::Quality{}) += *from.quality;
    return {};
  }

  // In passes, since the tables are larger than the processor's caches, and lookups that do not wait for one
  // another overlap.
  void add_stacks() {
    incoming_.clear();
    uint32_t first_frame = kNone;
    for (uint32_t i = 0; i < from_->samples.size(); ++i) {
      if (!repeats_stack(*from_, i)) first_frame = kNone;
      if (is_empty(i)) continue;
      if (first_frame == kNone) first_frame = stack(from_->stack(i));
      const profile::Sample& sample = from_->samples[i];
      incoming_.push_back({i, {first_frame, sample.frame_count, label_set(sample.labels)}});
    }
    // An empty stack begins where the next one does.
    const auto key_of = [](const profile::Sample& sample) {
      return joined(sample.frame_count == 0 ? kNone : sample.first_frame, sample.labels);
    };
    constexpr size_t kAhead = 8;
    uint32_t row = 0;
    for (size_t i = 0; i < incoming_.size(); ++i) {
      if (const size_t later = i + kAhead;
          later < incoming_.size() &&
          incoming_[later].sample.first_frame != incoming_[later - 1].sample.first_frame)
        known_samples_.prefetch(key_of(incoming_[later].sample));
      // Sums list a stack's samples together, and mostly in one order, so the next row is a good guess.
      const uint64_t key = key_of(incoming_[i].sample);
      ++row;
      if (row >= sum_.samples.size() || key_of(sum_.samples[row]) != key)
        row = intern(known_samples_, key, sum_.samples, incoming_[i].sample);
      incoming_[i].row = row;
    }
    for (std::vector<int64_t>& column : values_) column.resize(sum_.samples.size());
    for (size_t k = 0; k < columns_.size(); ++k) {
      std::vector<int64_t>& column = values_[columns_[k]];
      if (is_level_[k / 2] != 0) continue;
      for (const Incoming& each : incoming_) column[each.row] += cell(each.index, k);
    }
    if (!has_levels_) return;
    for (const Incoming& each : incoming_) add_levels(each.index, each.row, last_readings_, values_);
  }

  void add_window_to_its_minute() {
    const auto [start, end] = span_of(*from_);
    if (start == 0) return;
    Rollup::Minute& minute = minute_of(start, end);
    std::vector<uint32_t> rows(from_->label_sets.size(), kNone);
    for (size_t i = 0; i < from_->samples.size(); ++i) {
      if (is_empty(i)) continue;
      uint32_t& row = rows[from_->samples[i].labels];
      if (row == kNone) row = row_of(minute, from_->samples[i].labels);
      for (size_t k = 0; k < columns_.size(); ++k) {
        if (is_level_[k / 2] == 0) minute.values[columns_[k]][row] += cell(i, k);
      }
      if (has_levels_) add_levels(i, row, minutes_readings_[&minute], minute.values);
    }
  }

  Result<> add_minutes(const std::vector<Rollup::Minute>& others) {
    for (const Rollup::Minute& other : others) {
      for (const std::vector<int64_t>& column : other.values) PODPROF_TRY(admit_values(column));
      Rollup::Minute& minute = minute_of(other.start_nanos, other.end_nanos);
      for (size_t i = 0; i < other.labels.size(); ++i) {
        const size_t row = row_of(minute, other.labels[i]);
        for (size_t k = 0; k + 1 < other.values.size(); k += 2) {
          const int64_t value = other.values[k][i];
          const int64_t count = other.values[k + 1][i];
          if (is_level_[k / 2] == 0) {
            minute.values[columns_[k]][row] += value;
            minute.values[columns_[k + 1]][row] += count;
          } else if (value != 0 || count != 0) {
            minutes_readings_[&minute].add({reading_of_[other.labels[i]].process, columns_[k],
                                            static_cast<uint32_t>(row), other.end_nanos, value, count},
                                           minute.values);
          }
        }
      }
    }
    return {};
  }

  [[nodiscard]] size_t bytes() const {
    // The tables that find entries take about as much as the entries.
    return symbol_bytes_ +
           2 * (room(sum_.functions) + room(sum_.mappings) + room(sum_.frames) + room(sum_.samples) +
                room(sum_.locations) + (values_.size() * sum_.samples.size() * sizeof(int64_t)));
  }

  Rollup finish() && {
    known_samples_ = {};
    label_readings_with_their_times();
    // Samples with one stack come together, so that the next sum looks it up once, and they pack well.
    std::vector<std::pair<uint64_t, uint32_t>> order;
    order.reserve(sum_.samples.size());
    for (const profile::Sample& sample : sum_.samples)
      order.emplace_back(joined(sample.first_frame, sample.labels), order.size());
    std::ranges::sort(order);
    const std::vector<profile::Sample> samples = std::exchange(sum_.samples, {});
    sum_.samples.reserve(samples.size());
    sum_.values.reserve(samples.size() * sum_.sample_types.size());
    sum_.stacks_taken.reserve(sum_.values.capacity());
    for (const auto& [key, row] : order) {
      sum_.samples.push_back(samples[row]);
      for (size_t k = 0; k < values_.size(); ++k)
        (k % 2 == 0 ? sum_.values : sum_.stacks_taken).push_back(values_[k][row]);
    }
    sum_.frames.shrink_to_fit();
    sum_.duration_nanos = end_nanos_ - sum_.time_nanos;
    Rollup rollup{.profile = std::move(sum_)};
    for (auto& [key, minute] : minutes_) rollup.minutes.push_back(std::move(minute));
    return rollup;
  }

 private:
  static std::pair<int64_t, int64_t> span_of(const Profile& profile) {
    const int64_t start = std::clamp<int64_t>(profile.time_nanos, 0, kMaxNanos);
    return {start, start + std::clamp<int64_t>(profile.duration_nanos, 0, kMaxNanos)};
  }

  // Of the profile being added: a sample's value for even `k`, and for odd the count behind it.
  [[nodiscard]] int64_t cell(size_t sample, size_t k) const {
    const size_t index = (sample * from_->sample_types.size()) + (k / 2);
    if (k % 2 == 0) return from_->values[index];
    return from_->values[index] == 0 ? 0 : counts_[index];
  }

  void find_levels() {
    is_level_.clear();
    for (size_t column = 0; column < from_->sample_types.size(); ++column)
      is_level_.push_back(is_level(*from_, column) ? 1 : 0);
    has_levels_ = std::ranges::count(is_level_, 1) > 0;
    reading_of_.clear();
    if (!has_levels_) return;
    for (const profile::LabelSet& labels : from_->label_sets) {
      reading_of_.push_back(
          {processes_.try_emplace(process_of(*from_, labels), processes_.size()).first->second,
           reading_time_of(*from_, labels).value_or(span_of(*from_).second)});
    }
  }

  [[nodiscard]] bool is_reading(size_t sample, size_t column) const {
    const size_t index = (sample * is_level_.size()) + column;
    return is_level_[column] != 0 && (from_->values[index] != 0 || counts_[index] != 0);
  }

  [[nodiscard]] bool is_empty(size_t sample) const {
    for (size_t column = 0; has_levels_ && column < is_level_.size(); ++column) {
      if (is_reading(sample, column)) return false;
    }
    return is_zero(from_->values_of(sample));
  }

  void add_levels(size_t sample, uint32_t row, LastReadings& readings, LastReadings::Table& table) const {
    const auto [process, time] = reading_of_[from_->samples[sample].labels];
    for (size_t column = 0; column < is_level_.size(); ++column) {
      if (!is_reading(sample, column)) continue;
      const size_t index = (sample * is_level_.size()) + column;
      readings.add({process, columns_[2 * column], row, time, from_->values[index], counts_[index]}, table);
    }
  }

  // The sum may be added to others, and then its end would not tell which reading is the later.
  void label_readings_with_their_times() {
    std::map<uint32_t, int64_t> times;  // by row
    last_readings_.for_each_row([&](uint32_t row, int64_t time) { times[row] = std::max(times[row], time); });
    for (const auto& [row, time] : times) {
      profile::LabelSet labels = sum_.label_sets[sum_.samples[row].labels];
      labels.push_back({.key = sum_.strings.intern(profile::kReadingTimeLabel), .number = time});
      sum_.samples[row].labels = intern(known_label_sets_, labels, sum_.label_sets, labels);
    }
  }

  Result<> admit(const Profile& from) {
    if (from.sample_types.empty()) return bad_input("it has no sample type");
    if (std::max(from.sample_types.size(), sum_.sample_types.size()) > kMaxSampleTypes)
      return bad_input("there are too many sample types");
    for (const profile::ValueType& type : from.sample_types) {
      const std::optional<size_t> known = sum_.find_sample_type(from.strings[type.type]);
      if (known && sum_.strings[sum_.sample_types[*known].unit] != from.strings[type.unit])
        return bad_input(fmt::format("it measures {} in another unit", from.strings[type.type]));
    }
    PODPROF_TRY(admit_values(from.values));
    return admit_values(counts_);
  }

  Result<> admit_values(std::span<const int64_t> values) {
    Wide magnitude = magnitude_;
    for (const int64_t value : values) magnitude += value < 0 ? -Wide{value} : value;
    if (magnitude > INT64_MAX) return bad_input("the values add up past 2^63", "choose a shorter time range");
    magnitude_ = magnitude;
    return {};
  }

  StringId text(StringId id) {
    if (strings_[id] != kNone) return strings_[id];
    const size_t known = sum_.strings.size();
    strings_[id] = sum_.strings.intern(from_->strings[id]);
    if (strings_[id] == known) symbol_bytes_ += from_->strings[id].size() + kStringOverhead;
    return strings_[id];
  }

  uint32_t function(uint32_t index) {
    if (functions_[index] != kNone) return functions_[index];
    const profile::Function& old = from_->functions[index];
    const profile::Function f{text(old.name), text(old.system_name), text(old.file), old.start_line};
    return functions_[index] =
               intern(known_functions_, {f.name, f.system_name, f.file, f.start_line}, sum_.functions, f);
  }

  uint32_t mapping(uint32_t index) {
    if (index == profile::kNoMapping) return index;
    if (mappings_[index] != kNone) return mappings_[index];
    profile::Mapping m = from_->mappings[index];
    m.file = text(m.file);
    m.build_id = text(m.build_id);
    // A mapping's extent follows the addresses that one window happened to see.
    return mappings_[index] =
               intern(known_mappings_, {m.file, m.build_id, m.file_offset - m.start}, sum_.mappings, m);
  }

  uint32_t location(uint32_t index) {
    const profile::Location& old = from_->locations[index];
    profile::Location place{mapping(old.mapping), old.type, old.lines.empty() ? old.address : 0, old.lines};
    // A location is found line by line, each under the number that its earlier lines have.
    const auto number_of = [&](uint64_t first, uint64_t second) {
      const auto [found, is_new] = known_prefixes_.try_emplace({first, second}, prefix_locations_.size());
      if (is_new) prefix_locations_.push_back(kNone);
      return found->second;
    };
    uint32_t prefix =
        number_of(joined(UINT32_MAX - static_cast<uint32_t>(place.type), place.mapping), place.address);
    for (profile::Line& line : place.lines) {
      line.function = function(line.function);
      prefix = number_of(joined(prefix, line.function), joined(line.line, line.column));
    }
    if (prefix_locations_[prefix] == kNone) {
      prefix_locations_[prefix] = sum_.locations.size();
      symbol_bytes_ += place.lines.size() * kLineOverhead;
      sum_.locations.push_back(std::move(place));
    }
    return locations_[index] = prefix_locations_[prefix];
  }

  uint32_t label_set(uint32_t index) {
    if (label_sets_[index] != kNone) return label_sets_[index];
    profile::LabelSet labels;
    for (const profile::Label& label : from_->label_sets[index]) {
      const std::string_view key = from_->strings[label.key];
      if (std::ranges::count(kFleetingAttributes, key) == 0 && key != profile::kReadingTimeLabel)
        labels.push_back({text(label.key), text(label.text), label.number, text(label.unit)});
    }
    if (!known_label_sets_.contains(labels)) symbol_bytes_ += 2 * (sizeof(profile::LabelSet) + room(labels));
    return label_sets_[index] = intern(known_label_sets_, labels, sum_.label_sets, labels);
  }

  // Where the stack's frames begin in the sum.
  uint32_t stack(std::span<const uint32_t> locations) {
    scratch_.resize(locations.size());
    std::ranges::transform(locations, scratch_.begin(), [&](uint32_t index) {
      return locations_[index] != kNone ? locations_[index] : location(index);
    });
    const std::string_view bytes(reinterpret_cast<const char*>(scratch_.data()),
                                 scratch_.size() * sizeof(uint32_t));
    for (size_t hash = absl::Hash<std::string_view>()(bytes);; ++hash) {  // a collision moves on to the next
      const auto [found, is_new] =
          known_stacks_.try_emplace(std::pair(hash, scratch_.size()), sum_.frames.size());
      if (is_new) sum_.frames.insert(sum_.frames.end(), scratch_.begin(), scratch_.end());
      if (std::ranges::equal(scratch_, std::span(sum_.frames).subspan(found->second, scratch_.size())))
        return found->second;
    }
  }

  // A long window keeps apart from short ones, or it would smear them over its length.
  Rollup::Minute& minute_of(int64_t start, int64_t end) {
    Rollup::Minute& minute =
        minutes_.try_emplace({start / kMinute, (end - start) / (2 * kMinute)}, Rollup::Minute{start, end})
            .first->second;
    minute.start_nanos = std::min(minute.start_nanos, start);
    minute.end_nanos = std::max(minute.end_nanos, end);
    minute.values.resize(values_.size(), std::vector<int64_t>(minute.labels.size()));
    minute_rows_.clear();
    for (const uint32_t labels : minute.labels) minute_rows_.emplace(labels, minute_rows_.size());
    return minute;
  }

  size_t row_of(Rollup::Minute& minute, uint32_t labels) {
    if (!minute_rows_.contains(label_set(labels))) symbol_bytes_ += (values_.size() + 1) * sizeof(int64_t);
    const uint32_t row = intern(minute_rows_, label_set(labels), minute.labels, label_set(labels));
    for (std::vector<int64_t>& column : minute.values) column.resize(minute.labels.size());
    return row;
  }

  // A sample of the profile being added, and what it becomes in the sum.
  struct Incoming {
    uint32_t index = 0;
    profile::Sample sample;
    uint32_t row = 0;
  };

  // Whose level the samples with one set of labels are, and when it was read.
  struct ReadingOf {
    uint32_t process = 0;
    int64_t time_nanos = 0;
  };

  Profile sum_;
  // Each sample type's values, then its counts. By column, since a later window may bring another type.
  std::vector<std::vector<int64_t>> values_;
  int64_t end_nanos_ = 0;
  Wide magnitude_ = 0;
  size_t symbol_bytes_ = 0;  // of what the vectors only point to
  std::map<std::pair<int64_t, int64_t>, Rollup::Minute> minutes_;
  absl::flat_hash_map<std::tuple<StringId, StringId, uint64_t>, uint32_t> known_mappings_;
  absl::flat_hash_map<std::tuple<StringId, StringId, StringId, int64_t>, uint32_t> known_functions_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, uint32_t> known_prefixes_;
  std::vector<uint32_t> prefix_locations_;
  absl::flat_hash_map<profile::LabelSet, uint32_t> known_label_sets_;
  absl::flat_hash_map<std::pair<size_t, size_t>, uint32_t> known_stacks_;
  absl::flat_hash_map<uint64_t, uint32_t> known_samples_;
  absl::flat_hash_map<uint32_t, uint32_t> minute_rows_;
  absl::flat_hash_map<std::string, uint32_t> processes_;
  LastReadings last_readings_;
  std::map<const Rollup::Minute*, LastReadings> minutes_readings_;
  // The profile being added, and from its indexes to those of the sum.
  const Profile* from_ = nullptr;
  std::vector<uint32_t> strings_, mappings_, functions_, locations_, label_sets_, columns_, scratch_;
  std::vector<int64_t> counts_;
  std::vector<Incoming> incoming_;
  std::vector<uint8_t> is_level_;
  bool has_levels_ = false;
  std::vector<ReadingOf> reading_of_;
};

RollupBuilder::RollupBuilder() : summer_(std::make_unique<Summer>()) {}
RollupBuilder::~RollupBuilder() = default;

Result<> RollupBuilder::add(const Profile& window) {
  PODPROF_TRY(summer_->begin(window));
  summer_->add_stacks();
  summer_->add_window_to_its_minute();
  return {};
}

Result<> RollupBuilder::add(const Rollup& rollup) {
  PODPROF_TRY(add_stacks(rollup));
  return summer_->add_minutes(rollup.minutes);
}

Result<> RollupBuilder::add_stacks(const Rollup& rollup) {
  PODPROF_TRY(summer_->begin(rollup.profile));
  summer_->add_stacks();
  return {};
}

Result<> RollupBuilder::add_minutes(const Rollup& rollup) {
  PODPROF_TRY(summer_->begin(rollup.profile));
  return summer_->add_minutes(rollup.minutes);
}

size_t RollupBuilder::bytes() const { return summer_->bytes(); }

Rollup RollupBuilder::build() && {
  const std::unique_ptr<Summer> summer = std::move(summer_);
  return std::move(*summer).finish();
}

bool has_only_label(const Rollup& rollup, std::string_view key, std::string_view value) {
  return std::ranges::all_of(rollup.profile.label_sets, [&](const profile::LabelSet& labels) {
    return has_label(rollup.profile, labels, key, value);
  });
}

void narrow_to_label(Rollup& rollup, std::string_view key, std::string_view value) {
  narrow_to_label(rollup.profile, key, value);
  for (Rollup::Minute& minute : rollup.minutes) {
    size_t kept = 0;
    for (size_t row = 0; row < minute.labels.size(); ++row) {
      if (!has_label(rollup.profile, rollup.profile.label_sets[minute.labels[row]], key, value)) continue;
      for (std::vector<int64_t>& column : minute.values) column[kept] = column[row];
      minute.labels[kept++] = minute.labels[row];
    }
    minute.labels.resize(kept);
    for (std::vector<int64_t>& column : minute.values) column.resize(kept);
  }
}

Result<Dataset> dataset_of_minutes(Rollup rollup, std::string_view source) {
  Profile& profile = rollup.profile;
  profile.samples.clear();
  profile.values.clear();
  profile.stacks_taken.clear();
  std::vector<uint32_t> ends;
  std::vector<int64_t> values(profile.sample_types.size());
  for (const Rollup::Minute& minute : rollup.minutes) {
    for (size_t row = 0; row < minute.labels.size(); ++row) {
      const auto cell = [&](size_t k) { return k < minute.values.size() ? minute.values[k][row] : 0; };
      for (size_t k = 0; k < values.size(); ++k) values[k] = cell(2 * k);
      if (is_zero(values)) continue;
      const uint32_t sample = profile.add_sample({}, minute.labels[row]);
      std::ranges::copy(values, profile.values_of(sample).begin());
      for (size_t k = 0; k < values.size(); ++k) profile.set_stacks_taken(sample, k, cell((2 * k) + 1));
    }
    ends.push_back(profile.samples.size());
  }
  DatasetBuilder builder;
  PODPROF_TRY(builder.add(profile, source));
  Dataset data = std::move(builder).build();
  // Each sample has given one row, so the one window divides where the minutes do.
  Window window = data.windows.front();
  if (!ends.empty()) data.windows.clear();
  window.end_row = 0;
  for (size_t i = 0; i < ends.size(); ++i) {
    window.first_row = std::exchange(window.end_row, ends[i]);
    window.start_nanos = rollup.minutes[i].start_nanos;
    window.end_nanos = rollup.minutes[i].end_nanos;
    data.windows.push_back(window);
  }
  return data;
}

size_t Rollup::bytes() const {
  size_t bytes = bytes_of(profile) + room(minutes);
  for (const Minute& minute : minutes) {
    bytes += room(minute.labels);
    for (const std::vector<int64_t>& column : minute.values) bytes += room(column);
  }
  return bytes;
}

}  // namespace podprof::query
