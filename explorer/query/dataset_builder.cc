#include "explorer/query/dataset_builder.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <tuple>

#include "common/profile/levels.h"
#include "explorer/query/apportion.h"
#include "explorer/query/frame_class.h"
#include "explorer/query/intern.h"
#include "explorer/query/sample_counts.h"
#include "explorer/query/vitals.h"

namespace podprof::query {
namespace {

using profile::AllocationEvent;
using profile::Event;
using profile::Profile;

constexpr size_t kMaxRows = 1'000'000'000;
// Inlined calls multiply, so a small file can stand for any number of frames.
constexpr size_t kMaxFramesInProfile = 500'000'000;
// Until the year 2116. It leaves room to add two times.
constexpr int64_t kMaxNanos = INT64_MAX / 2;

std::string with_replacement_characters(std::string_view text) {
  std::string valid;
  // The space lets a character that was cut at the very end be replaced like any other.
  const std::string padded = std::string(text) + ' ';
  utf8::replace_invalid(padded.begin(), padded.end(), std::back_inserter(valid));
  valid.pop_back();
  return valid;
}

Timing timing_of(std::string_view type) {
  if (type == "cpu" || type == "samples") return Timing::kCpuSamples;
  if (type == "alloc_objects" || type == "alloc_space") return Timing::kAllocations;
  return type == "off_cpu" || type == "wakers" ? Timing::kWaits : Timing::kWindow;
}

int64_t plausible(int64_t nanos) { return std::clamp<int64_t>(nanos, 0, kMaxNanos); }

// Takes the leading events that pass the test out of `events`.
template <typename AnyEvent, typename Test>
std::span<const AnyEvent> take_while(std::span<const AnyEvent>& events, Test test) {
  const std::span<const AnyEvent> taken(events.begin(), std::ranges::find_if_not(events, test));
  events = events.subspan(taken.size());
  return taken;
}

// Lets a set of stack indexes hash and compare the frames that they stand for.
struct StackContent {
  const Dataset* data;

  size_t operator()(uint32_t stack) const {
    const auto bytes = std::as_bytes(data->stack(stack));
    return absl::Hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  bool operator()(uint32_t left, uint32_t right) const {
    return std::ranges::equal(data->stack(left), data->stack(right));
  }
};

}  // namespace

class DatasetBuilder::Merger {
 public:
  Result<> add(const Profile& profile, std::string_view source) {
    PODPROF_TRY(check_size(profile));
    counts_ = sample_counts(profile);
    PODPROF_TRY(admit_values(profile));
    merge_symbols(profile);
    Window window = window_of(profile, source);
    add_rows(profile, window);
    data_.windows.push_back(std::move(window));
    std::vector<profile::ContainerVitals> vitals = profile.vitals;
    for (profile::ContainerVitals& container : vitals) {
      for (auto& [key, value] : container.labels) value = with_replacement_characters(value);
      for (profile::ContainerEvent& event : container.events)
        event.detail = with_replacement_characters(event.detail);
    }
    merge_vitals(data_.vitals, vitals);
    if (profile.quality) {
      data_.quality = data_.quality.value_or(profile::Quality{}) += *profile.quality;
    }
    return {};
  }

  Dataset finish() && { return std::move(data_); }

 private:
  struct FrameRange {
    uint32_t first = 0;
    uint32_t count = 0;
  };

  [[nodiscard]] Result<> check_size(const Profile& profile) const {
    size_t frames = 0;
    for (const uint32_t location : profile.frames) frames += profile.locations[location].lines.size();
    const size_t rows = std::max({data_.rows.size(), data_.moments.size(), data_.allocations.size()}) +
                        profile.samples.size() + profile.timeline.size() + profile.allocations.size();
    if (frames <= kMaxFramesInProfile && rows <= kMaxRows) return {};
    return bad_input(fmt::format("past the limit of {} samples in all, or {} frames in one profile", kMaxRows,
                                 kMaxFramesInProfile),
                     "read fewer sources");
  }

  // Checks units and sums here, so that no query has to.
  Result<> admit_values(const Profile& profile) {
    auto magnitudes = magnitudes_;
    for (size_t i = 0; i < profile.sample_types.size(); ++i) {
      const std::string type = with_replacement_characters(profile.strings[profile.sample_types[i].type]);
      const std::string unit = with_replacement_characters(profile.strings[profile.sample_types[i].unit]);
      if (const auto known = data_.find_column(type); known && data_.columns[*known].unit != unit) {
        return bad_input(fmt::format("it measures {} in {}, and an earlier source in {}", type, unit,
                                     data_.columns[*known].unit),
                         "read them separately");
      }
      Wide& magnitude = magnitudes[type];
      for (size_t sample = 0; sample < profile.samples.size(); ++sample) {
        const Wide value = profile.values_of(sample)[i];
        magnitude += std::max<Wide>({value, -value, counts_[(sample * profile.sample_types.size()) + i]});
      }
      if (magnitude > INT64_MAX) return bad_input(fmt::format("the values of {} add up past 2^63", type));
    }
    magnitudes_ = std::move(magnitudes);
    return {};
  }

  StringId intern_text(std::string_view text) {
    profile::StringTable& strings = data_.symbols.strings;
    return utf8::is_valid(text.begin(), text.end()) ? strings.intern(text)
                                                    : strings.intern(with_replacement_characters(text));
  }

  void merge_symbols(const Profile& profile) {
    Profile& symbols = data_.symbols;
    strings_.clear();
    for (StringId id = 0; id < profile.strings.size(); ++id)
      strings_.push_back(intern_text(profile.strings[id]));
    std::vector<uint32_t> mappings;
    for (profile::Mapping m : profile.mappings) {
      m.file = strings_[m.file];
      m.build_id = strings_[m.build_id];
      mappings.push_back(intern(known_mappings_, {m.file, m.build_id, m.start, m.limit, m.file_offset},
                                symbols.mappings, m));
    }
    std::vector<uint32_t> functions;
    for (profile::Function f : profile.functions) {
      f = {strings_[f.name], strings_[f.system_name], strings_[f.file], f.start_line};
      functions.push_back(
          intern(known_functions_, {f.name, f.system_name, f.file, f.start_line}, symbols.functions, f));
    }
    locations_.clear();
    for (profile::Location location : profile.locations) {
      if (location.mapping != profile::kNoMapping) location.mapping = mappings[location.mapping];
      for (profile::Line& line : location.lines) line.function = functions[line.function];
      locations_.push_back(merge_location(location));
    }
    label_sets_.clear();
    for (profile::LabelSet labels : profile.label_sets) {
      for (profile::Label& label : labels)
        label = {strings_[label.key], strings_[label.text], label.number, strings_[label.unit]};
      label_sets_.push_back(intern(known_label_sets_, labels, symbols.label_sets, labels));
    }
  }

  FrameRange merge_location(const profile::Location& location) {
    LocationKey key{location.mapping, static_cast<uint64_t>(location.type), location.address};
    for (const profile::Line& line : location.lines) {
      key.insert(key.end(),
                 {line.function, static_cast<uint64_t>(line.line), static_cast<uint64_t>(line.column)});
    }
    const auto [found, is_new] = known_locations_.try_emplace(key);
    if (is_new) found->second = add_frames(location);
    return found->second;
  }

  FrameRange add_frames(const profile::Location& location) {
    const auto first = static_cast<uint32_t>(data_.frames.size());
    Frame frame{.location = static_cast<uint32_t>(data_.symbols.locations.size()),
                .address = location.address,
                .type = location.type};
    data_.symbols.locations.push_back(location);
    uint64_t offset = location.address;
    if (location.mapping != profile::kNoMapping) {
      const profile::Mapping& mapping = data_.symbols.mappings[location.mapping];
      frame.binary = mapping.file;
      frame.build_id = mapping.build_id;
      offset += mapping.file_offset - mapping.start;
    }
    if (location.lines.empty()) add_frame(frame, offset);
    for (size_t i = location.lines.size(); i-- > 0;) {
      const profile::Line& line = location.lines[i];
      const profile::Function& function = data_.symbols.functions[line.function];
      frame.name = function.name != 0 ? function.name : function.system_name;
      frame.system_name = function.system_name != 0 ? function.system_name : function.name;
      frame.file = function.file;
      frame.line = line.line;
      frame.column = line.column;
      add_frame(frame, offset);
      frame.inlined = true;
    }
    return {first, static_cast<uint32_t>(data_.frames.size() - first)};
  }

  void add_frame(Frame frame, uint64_t offset) {
    const std::string_view binary = data_.text(frame.binary);
    if (frame.name == 0)
      frame.name =
          intern_text(fmt::format("{}{}{:#x}", base_name(binary), binary.empty() ? "" : "+", offset));
    frame.named = is_real_name(data_.text(frame.name));
    frame.frame_class = classify({data_.text(frame.name), data_.text(frame.file), binary, frame.type});
    if (frame.frame_class == FrameClass::kKernel) frame.type = profile::FrameType::kKernel;
    data_.frames.push_back(frame);
  }

  Window window_of(const Profile& profile, std::string_view source) {
    Window window{.source = intern_text(source),
                  .first_row = static_cast<uint32_t>(data_.rows.size()),
                  .start_nanos = plausible(profile.time_nanos),
                  .end_nanos = plausible(plausible(profile.time_nanos) + plausible(profile.duration_nanos)),
                  .period_type = {strings_[profile.period_type.type], strings_[profile.period_type.unit]},
                  .period = profile.period,
                  .origin = profile.origin};
    for (const profile::ValueType& sample_type : profile.sample_types) {
      const std::string type(data_.text(strings_[sample_type.type]));
      window.columns.push_back(data_.find_column(type).value_or(data_.columns.size()));
      if (window.columns.back() < data_.columns.size()) continue;
      data_.columns.push_back({.type = type,
                               .unit = std::string(data_.text(strings_[sample_type.unit])),
                               .timing = timing_of(type),
                               .values = std::vector<int64_t>(data_.rows.size()),
                               .counts = std::vector<int64_t>(data_.rows.size())});
    }
    for (size_t i = 0; i < window.columns.size(); ++i) {
      if (is_level(profile, i)) data_.columns[window.columns[i]].timing = Timing::kReadings;
    }
    if (!window.columns.empty()) window.default_column = window.columns[profile.default_column()];
    return window;
  }

  uint32_t merge_stack(std::span<const uint32_t> leaf_first) {
    for (size_t i = leaf_first.size(); i-- > 0;) {
      const FrameRange range = locations_[leaf_first[i]];
      for (uint32_t k = 0; k < range.count; ++k) data_.stack_frames.push_back(range.first + k);
    }
    data_.stack_starts.push_back(data_.stack_frames.size());
    const auto [found, is_new] = known_stacks_.insert(data_.stack_count() - 1);
    if (!is_new) {
      data_.stack_starts.pop_back();
      data_.stack_frames.resize(data_.stack_starts.back());
    }
    return *found;
  }

  uint32_t merge_context(const Context& context) {
    return intern(known_contexts_, {context.labels, context.cpu, context.source}, data_.contexts, context);
  }

  // What is left of a sample for each of its profile's sample types, as its rows take their parts.
  struct Rest {
    Column* column = nullptr;
    int64_t value = 0;
    int64_t count = 0;

    [[nodiscard]] bool is_empty() const { return value == 0 && (count == 0 || !column->is_level()); }
    void give_to_last_row(int64_t value_part, int64_t count_part) {
      column->values.back() += value_part;
      column->counts.back() += count_part;
      value -= value_part;
      count -= count_part;
    }
  };

  void add_row(const Row& row) {
    data_.rows.push_back(row);
    for (Column& column : data_.columns) {
      column.values.push_back(0);
      column.counts.push_back(0);
    }
  }

  void add_rows(const Profile& profile, Window& window) {
    if (data_.windows.empty()) {
      data_.stack_frames.reserve(profile.frames.size());
      known_stacks_.reserve(profile.samples.size());
    }
    std::vector<Event> events = profile.timeline;
    std::ranges::sort(events, {}, [](const Event& event) {
      return std::tuple(event.sample, event.length_nanos > 0, event.cpu, event.time_nanos);
    });
    std::vector<AllocationEvent> allocations = profile.allocations;
    std::ranges::sort(allocations, {},
                      [](const AllocationEvent& event) { return std::pair(event.sample, event.time_nanos); });
    std::span<const Event> later_events = events;
    std::span<const AllocationEvent> later_allocations = allocations;
    std::vector<Rest> rests(window.columns.size());
    uint32_t stack = 0;
    for (uint32_t sample = 0; sample < profile.samples.size(); ++sample) {
      if (!repeats_stack(profile, sample)) stack = merge_stack(profile.stack(sample));
      const Context context{.labels = label_sets_[profile.samples[sample].labels], .source = window.source};
      for (size_t i = 0; i < rests.size(); ++i) {
        rests[i] = {&data_.columns[window.columns[i]], profile.values_of(sample)[i],
                    counts_[(sample * rests.size()) + i]};
      }
      for (const bool waits : {false, true}) {
        const auto of_kind = [&](const Event& event) {
          return event.sample == sample && (event.length_nanos > 0) == waits;
        };
        add_timed_rows(take_while(later_events, of_kind), stack, context, rests);
      }
      const auto of_sample = [&](const AllocationEvent& event) { return event.sample == sample; };
      add_allocation_row(take_while(later_allocations, of_sample), stack, context, rests);
      if (std::ranges::all_of(rests, &Rest::is_empty)) continue;
      add_row({.stack = stack, .context = merge_context(context)});
      for (Rest& rest : rests) rest.give_to_last_row(rest.value, rest.count);
    }
    window.end_row = data_.rows.size();
  }

  // Gives each CPU a row of its own, which makes the CPU an attribute like any other.
  void add_timed_rows(std::span<const Event> events, uint32_t stack, Context context, std::span<Rest> rests) {
    const auto weight = [](const Event& event) {
      return std::max<int64_t>(1, plausible(event.length_nanos));
    };
    Wide left = 0;
    for (const Event& event : events) left += weight(event);
    while (!events.empty()) {
      const Event& first = events.front();
      const size_t events_left = events.size();
      const auto on_cpu = take_while(events, [&](const Event& event) { return event.cpu == first.cpu; });
      context.cpu = data_.symbols.strings.intern(std::to_string(first.cpu));
      const Timing timing = first.length_nanos > 0 ? Timing::kWaits : Timing::kCpuSamples;
      add_row({stack, merge_context(context), static_cast<uint32_t>(data_.moments.size()),
               static_cast<uint32_t>(on_cpu.size()), timing});
      Wide taken = 0;
      for (const Event& event : on_cpu) {
        data_.moments.push_back({plausible(event.time_nanos), plausible(event.length_nanos)});
        taken += weight(event);
      }
      for (Rest& rest : rests) {
        if (rest.column->timing != timing) continue;
        rest.give_to_last_row(apportion(rest.value, taken, left),
                              apportion(rest.count, on_cpu.size(), events_left));
      }
      left -= taken;
    }
  }

  // Takes only what the events account for, since the agent stops recording them when it has too many.
  void add_allocation_row(std::span<const AllocationEvent> events, uint32_t stack, const Context& context,
                          std::span<Rest> rests) {
    if (events.empty()) return;
    add_row({stack, merge_context(context), static_cast<uint32_t>(data_.allocations.size()),
             static_cast<uint32_t>(events.size()), Timing::kAllocations});
    int64_t stacks_taken = 0;
    for (const AllocationEvent& event : events) {
      data_.allocations.push_back(
          {{plausible(event.time_nanos), plausible(event.length_nanos)}, event.objects, event.bytes});
      stacks_taken += event.length_nanos > 0 ? 0 : 1;
    }
    for (Rest& rest : rests) {
      if (rest.column->timing != Timing::kAllocations) continue;
      const auto field = rest.column->allocation_field();
      Wide timed = 0;
      for (const Allocation& allocation : data_.allocations_of(data_.rows.back())) timed += allocation.*field;
      if (timed == 0) continue;
      const bool is_all = timed >= rest.value;
      rest.give_to_last_row(is_all ? rest.value : static_cast<int64_t>(timed),
                            is_all ? rest.count : std::min(rest.count, stacks_taken));
    }
  }

  using LocationKey = absl::InlinedVector<uint64_t, 6>;

  Dataset data_;
  absl::flat_hash_map<std::string, Wide> magnitudes_;
  absl::flat_hash_map<std::tuple<StringId, StringId, uint64_t, uint64_t, uint64_t>, uint32_t> known_mappings_;
  absl::flat_hash_map<std::tuple<StringId, StringId, StringId, int64_t>, uint32_t> known_functions_;
  absl::flat_hash_map<LocationKey, FrameRange> known_locations_;
  absl::flat_hash_map<profile::LabelSet, uint32_t> known_label_sets_;
  absl::flat_hash_map<std::tuple<uint32_t, StringId, StringId>, uint32_t> known_contexts_;
  absl::flat_hash_set<uint32_t, StackContent, StackContent> known_stacks_{0, StackContent{&data_},
                                                                          StackContent{&data_}};
  // From the indexes of the profile being added to those of the dataset.
  std::vector<StringId> strings_;
  std::vector<FrameRange> locations_;
  std::vector<uint32_t> label_sets_;
  std::vector<int64_t> counts_;  // beside its values
};

DatasetBuilder::DatasetBuilder() : merger_(std::make_unique<Merger>()) {}
DatasetBuilder::~DatasetBuilder() = default;

Result<> DatasetBuilder::add(const Profile& profile, std::string_view source) {
  return merger_->add(profile, source);
}

Dataset DatasetBuilder::build() && {
  const std::unique_ptr<Merger> merger = std::move(merger_);
  return std::move(*merger).finish();
}

}  // namespace podprof::query
