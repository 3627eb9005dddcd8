#include "explorer/library/overlap.h"

#include <algorithm>
#include <array>

#include "common/profile/levels.h"
#include "explorer/query/apportion.h"
#include "explorer/query/sample_counts.h"

namespace podprof::library {
namespace {

using profile::Profile;
using query::TimeRange;

constexpr int64_t kMaxNanos = INT64_MAX / 4;

std::string process_of(const Profile& window, const profile::LabelSet& labels) {
  constexpr std::array<std::string_view, 3> kKeys{"k8s.pod.name", "k8s.container.name", "process.pid"};
  std::string process;
  for (const std::string_view key : kKeys) {
    const auto found = std::ranges::find(
        labels, key, [&](const profile::Label& label) { return window.strings[label.key]; });
    process.append(found == labels.end() ? "" : window.strings[found->text]) += '/';
  }
  return process;
}

// For each label set and sample type, the stretches of time that stay. Nothing if all does.
using Kept = std::vector<std::optional<std::vector<TimeRange>>>;

// How much of a sample's events there was, and how much stays.
struct Fraction {
  query::Wide kept = 0;
  query::Wide whole = 0;
};

// Leaves a window only what is kept. Its events go first, since they tell how much of each value stays.
class Cutter {
 public:
  Cutter(Profile& window, const Kept& kept)
      : window_(window), kept_(kept), fractions_(window.values.size()) {}

  void cut_timeline() {
    const auto ticks = columns_of({"samples", "cpu"});
    const auto waits = columns_of({"off_cpu"});
    const auto wakes = columns_of({"wakers"});
    for (const profile::Event& event : std::exchange(window_.timeline, {})) {
      const bool is_wake = !wakes.empty() && window_.values[index_of(event.sample, wakes[0])] != 0;
      const std::vector<size_t>& of_wait = is_wake ? wakes : waits;
      const std::vector<size_t>& columns = event.length_nanos > 0 ? of_wait : ticks;
      for (const size_t column : columns) fraction(event.sample, column).whole += length_of(event);
      for (const TimeRange& part : parts_of(event, columns)) {
        for (const size_t column : columns) fraction(event.sample, column).kept += part.to - part.from;
        window_.timeline.push_back(
            {part.from, event.length_nanos > 0 ? part.to - part.from : 0, event.sample, event.cpu});
      }
    }
  }

  void cut_allocations() {
    const auto columns = columns_of({"alloc_objects", "alloc_space"});
    if (columns.size() < 2) return;
    for (const profile::AllocationEvent& event : std::exchange(window_.allocations, {})) {
      fraction(event.sample, columns[0]).whole += event.objects;
      fraction(event.sample, columns[1]).whole += event.bytes;
      for (const TimeRange& part : parts_of(event, columns)) {
        const int64_t length = part.to - part.from;
        window_.allocations.push_back({part.from, event.length_nanos > 0 ? length : 0,
                                       query::apportion(event.objects, length, length_of(event)),
                                       query::apportion(event.bytes, length, length_of(event)),
                                       event.sample});
        fraction(event.sample, columns[0]).kept += window_.allocations.back().objects;
        fraction(event.sample, columns[1]).kept += window_.allocations.back().bytes;
      }
    }
  }

  // A value with no events goes by its part of the window.
  void cut_values(const TimeRange& whole) {
    for (uint32_t sample = 0; sample < window_.samples.size(); ++sample) {
      for (size_t column = 0; column < window_.sample_types.size(); ++column) {
        const auto& ranges = ranges_of(sample, column);
        if (!ranges) continue;
        Fraction part = fraction(sample, column);
        if (part.whole == 0) {
          part.whole = whole.to - whole.from;
          for (const TimeRange& range : *ranges) part.kept += range.to - range.from;
        }
        for (std::vector<int64_t>* table : {&window_.values, &window_.stacks_taken}) {
          int64_t& cell = (*table)[index_of(sample, column)];
          cell = query::apportion(cell, part.kept, part.whole);
        }
      }
    }
  }

 private:
  static int64_t length_of(const auto& event) {
    return std::clamp<int64_t>(event.length_nanos, 1, kMaxNanos);
  }

  [[nodiscard]] size_t index_of(size_t row, size_t column) const {
    return (row * window_.sample_types.size()) + column;
  }
  Fraction& fraction(uint32_t sample, size_t column) { return fractions_[index_of(sample, column)]; }
  [[nodiscard]] const Kept::value_type& ranges_of(uint32_t sample, size_t column) const {
    return kept_[index_of(window_.samples[sample].labels, column)];
  }

  [[nodiscard]] std::vector<size_t> columns_of(std::initializer_list<std::string_view> types) const {
    std::vector<size_t> columns;
    for (const std::string_view type : types) {
      if (const std::optional<size_t> column = window_.find_sample_type(type)) columns.push_back(*column);
    }
    return columns;
  }

  [[nodiscard]] std::vector<TimeRange> parts_of(const auto& event, const std::vector<size_t>& columns) const {
    const int64_t start = std::clamp<int64_t>(event.time_nanos, 0, kMaxNanos);
    const TimeRange all{start, start + length_of(event)};
    if (columns.empty()) return {all};
    const auto& ranges = ranges_of(event.sample, columns[0]);
    if (!ranges) return {all};
    std::vector<TimeRange> parts;
    for (const TimeRange& range : *ranges) {
      if (range.from < all.to && all.from < range.to)
        parts.push_back({std::max(range.from, all.from), std::min(range.to, all.to)});
    }
    return parts;
  }

  Profile& window_;
  const Kept& kept_;
  std::vector<Fraction> fractions_;  // beside the values
};

}  // namespace

std::vector<TimeRange> OverlapFilter::claim(Claims& claims, TimeRange range, const std::string& session_uid) {
  std::vector<TimeRange> own;
  const auto keep = [&](int64_t from, int64_t to) {
    if (!own.empty() && own.back().to == from) {
      own.back().to = to;
    } else {
      own.push_back({from, to});
    }
  };
  auto next = claims.upper_bound(range.from);
  if (next != claims.begin() && std::prev(next)->second.end > range.from) --next;
  for (int64_t at = range.from; at < range.to; ++next) {
    if (next == claims.end() || next->first > at)
      next = claims
                 .emplace(at, Claim{next == claims.end() ? range.to : std::min(next->first, range.to),
                                    session_uid})
                 .first;
    const int64_t end = std::min(next->second.end, range.to);
    if (next->second.session_uid == session_uid) keep(at, end);
    at = end;
  }
  return own;
}

void OverlapFilter::apply(Profile& window) {
  if (!window.origin || window.time_nanos <= 0 || window.duration_nanos <= 0) return;
  const int64_t start = std::min(window.time_nanos, kMaxNanos);
  const TimeRange whole{start, start + std::min(window.duration_nanos, kMaxNanos)};
  std::vector<bool> is_used(window.label_sets.size());
  for (size_t i = 0; i < window.samples.size(); ++i) {
    if (std::ranges::any_of(window.values_of(i), [](int64_t value) { return value != 0; }))
      is_used[window.samples[i].labels] = true;
  }
  std::map<std::string, std::vector<uint32_t>> label_sets;  // of each process
  for (uint32_t i = 0; i < is_used.size(); ++i) {
    if (is_used[i]) label_sets[process_of(window, window.label_sets[i])].push_back(i);
  }
  Kept kept(window.label_sets.size() * window.sample_types.size());
  bool is_whole = true;
  for (const auto& [process, members] : label_sets) {
    for (size_t column = 0; column < window.sample_types.size(); ++column) {
      if (is_level(window, column)) continue;  // only the last reading counts, whichever session took it
      Claims& claims = claims_[process + std::string(window.strings[window.sample_types[column].type])];
      const std::vector<TimeRange> own = claim(claims, whole, window.origin->session_uid);
      if (own.size() == 1 && own[0].from == whole.from && own[0].to == whole.to) continue;
      is_whole = false;
      for (const uint32_t labels : members) kept[(labels * window.sample_types.size()) + column] = own;
    }
  }
  if (is_whole) return;
  window.stacks_taken = query::sample_counts(window);
  Cutter cutter(window, kept);
  cutter.cut_timeline();
  cutter.cut_allocations();
  cutter.cut_values(whole);
}

}  // namespace podprof::library
