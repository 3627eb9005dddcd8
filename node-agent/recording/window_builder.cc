#include "node-agent/recording/window_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "bpf/target_records.h"
#include "node-agent/recording/wake_causes.h"
#include "node-agent/symbols/demangle.h"

namespace podprof::agent {
namespace {

using profile::FrameType;
using profile::ProfileType;
using profile::StringId;

// In the order of Placeholder.
constexpr std::array<std::string_view, 10> kPlaceholderNames{"[unknown]",
                                                             "[exec]",
                                                             "[exit]",
                                                             profile::kProfilerFrame,
                                                             "[recursion]",
                                                             "[nothing live]",
                                                             profile::kWokenByFrame,
                                                             profile::kTruncatedFrame,
                                                             "[another process]",
                                                             "[kernel thread]"};
constexpr std::array<std::string_view, THREAD_STATES> kStateNames{"running", "runnable", "sleeping",
                                                                  "uninterruptible"};

// The frames between the scheduler and our own program, at the top of a wait's stack.
bool is_tracing_machinery(std::string_view function) {
  return std::ranges::any_of(std::array{"bpf_prog_", "bpf_trace_run", "__bpf_trace_", "__traceiter_"},
                             [&](const char* prefix) { return function.starts_with(prefix); });
}

template <typename Key>
std::vector<const Key*> by_index(const absl::flat_hash_map<Key, uint32_t>& table) {
  std::vector<const Key*> keys(table.size());
  for (const auto& [key, index] : table) keys[index] = &key;
  return keys;
}

class Builder {
 public:
  Builder(Recording& recording, const WindowFacts& facts)
      : recording_(recording), facts_(facts), threads_(by_index(recording.threads)) {}

  Window build() && {
    write_header();
    name_frames();
    write_samples();
    profile_.quality = std::move(recording_.quality);
    profile_.timeline = placed(std::move(recording_.timeline));
    profile_.allocations = placed(std::move(recording_.allocations));
    std::vector<ProcessSummary> processes = summarise_processes();
    return {std::move(profile_), std::move(processes)};
  }

 private:
  struct NamedFrame {
    uint32_t location = 0;
    bool named = false;
    bool is_machinery = false;
    uint8_t signs = 0;  // see signs_of
    std::optional<Placeholder> placeholder;
  };
  // What naming makes of a stack of `wakers`.
  struct Wake {
    std::string_view cause;  // takes the place of the waker's frames and labels, unless it is empty
    size_t waker_frames = 0;
    bool is_futex = false;
  };

  Wake wake_of(const Recording::Sample& sample, std::span<const uint32_t> stack) const {
    if (sample.key.type != ProfileType::kWakers) return {};
    const uint32_t target = threads_[sample.key.thread]->waker.target;
    WakerKind kind = target != 0 && is_kept(target) ? WakerKind::kTarget : WakerKind::kAnotherProcess;
    uint8_t signs = 0;
    size_t count = 0;
    const auto is_waker = [&](uint32_t frame) {
      return frame != Recording::kTruncated && frames_[frame].placeholder != Placeholder::kWokenBy;
    };
    for (; count < stack.size() && is_waker(stack[count]); ++count) {
      signs = with_caller(signs, frames_[stack[count]].signs);
      if (frames_[stack[count]].placeholder == Placeholder::kKernelThread) kind = WakerKind::kKernelThread;
    }
    const bool is_futex = std::ranges::any_of(stack.subspan(count), [&](uint32_t frame) {
      return frame != Recording::kTruncated && (frames_[frame].signs & kOfFutex) != 0;
    });
    return {cause_of_wake(kind, signs), count, is_futex};
  }

  // False for a container in a followed pod that turned out to be no target.
  bool is_kept(uint32_t target) const {
    return (target & IN_FOLLOWED_POD) == 0 || facts_.target_labels.contains(target);
  }
  bool is_kept(const Recording::Sample& sample) const { return is_kept(threads_[sample.key.thread]->target); }

  // On the wall clock, and with the profile's samples.
  template <typename Event>
  std::vector<Event> placed(std::vector<Event> events) const {
    std::erase_if(events, [&](const Event& event) { return !is_kept(recording_.samples[event.sample]); });
    for (Event& event : events) {
      event.time_nanos += facts_.wall_clock_offset_nanos;
      event.sample = written_as_[event.sample];
    }
    return events;
  }

  StringId text(std::string_view value) { return profile_.strings.intern(value); }

  void write_header() {
    for (const ProfileType type : facts_.types) {
      first_columns_[type] = profile_.sample_types.size();
      for (const auto& [name, unit] : profile::info(type).sample_types())
        profile_.sample_types.push_back({text(name), text(unit)});
    }
    profile_.default_sample_type = text(profile::info(*facts_.types.begin()).sample_type);
    profile_.period_type = profile_.sample_types[profile_.default_column()];
    profile_.period = facts_.types.contains(ProfileType::kCpu) ? facts_.period_nanos : 1;
    profile_.time_nanos = facts_.start_nanos + facts_.wall_clock_offset_nanos;
    profile_.duration_nanos = facts_.end_nanos - facts_.start_nanos;
  }

  uint32_t function_of(const SourceLine& line, FrameType type) {
    const StringId system_name = text(line.function);
    const auto [entry, is_new] =
        functions_.try_emplace(std::pair(system_name, text(line.file)), profile_.functions.size());
    if (is_new) {
      profile_.functions.push_back({.name = type == FrameType::kNative || type == FrameType::kKernel
                                                ? text(demangle(line.function))
                                                : system_name,
                                    .system_name = system_name,
                                    .file = entry->first.second,
                                    .start_line = line.start_line});
    }
    return entry->second;
  }

  uint32_t location_of(uint32_t mapping, const FrameName& name) {
    profile::Location location{.mapping = mapping, .type = name.type, .address = name.address};
    for (const SourceLine& line : name.lines)
      location.lines.push_back({function_of(line, name.type), line.line, line.column});
    if (mapping != profile::kNoMapping)
      profile_.mappings[mapping].limit = std::max(profile_.mappings[mapping].limit, name.address + 1);
    // Managed frames have no address, and differ only by their lines.
    size_t lines = 0;
    for (const profile::Line& line : location.lines)
      lines = absl::HashOf(lines, line.function, line.line, line.column);
    const auto [entry, is_new] =
        locations_.try_emplace(std::tuple(mapping, name.address, lines), profile_.locations.size());
    if (is_new) profile_.locations.push_back(std::move(location));
    return entry->second;
  }

  uint32_t placeholder(std::string_view name) {
    return location_of(profile::kNoMapping, {.type = FrameType::kUnknown, .lines = {{.function = name}}});
  }

  uint32_t mapping_of(const CodeSource::Description& source) {
    const auto [entry, is_new] =
        mappings_.try_emplace(std::pair(text(source.path), text(source.build_id)), profile_.mappings.size());
    if (is_new)
      profile_.mappings.push_back(
          {.file = entry->first.first, .build_id = entry->first.second, .limit = source.size});
    return entry->second;
  }

  void name_frames() {
    struct Group {
      CodeSource* source;
      std::vector<std::pair<uint64_t, uint32_t>> frames;
      CodeSource::Description description;
    };
    frames_.resize(recording_.frames.size());
    for (size_t i = 0; i < kPlaceholderNames.size(); ++i) {
      const Frame frame = Frame::of(static_cast<Placeholder>(i));
      if (const auto used = recording_.frames.find(frame); used != recording_.frames.end())
        frames_[used->second] = {.location = placeholder(kPlaceholderNames.at(i)),
                                 .named = frame != Frame::of(Placeholder::kUnknown),
                                 .placeholder = static_cast<Placeholder>(i)};
    }
    std::vector<Group> groups;
    for (const auto& [source, use] : recording_.sources)
      groups.push_back({source, use.frames, source->describe()});
    // pprof takes the first mapping for the main program.
    std::ranges::sort(groups, {}, [](const Group& group) {
      const std::string& path = group.description.path;
      return std::tuple(!path.starts_with('/'), path.find(".so") != std::string::npos, ~group.frames.size());
    });
    const bool has_wakers = facts_.types.contains(ProfileType::kWakers);
    for (Group& group : groups) {
      std::ranges::sort(group.frames);
      std::vector<uint64_t> addresses(group.frames.size());
      std::ranges::transform(group.frames, addresses.begin(), [](const auto& frame) { return frame.first; });
      const uint32_t mapping = mapping_of(group.description);
      size_t next = 0;
      group.source->name(addresses, [&](const FrameName& name) {
        const std::string_view in_kernel =
            name.type == FrameType::kKernel ? name.lines[0].function : std::string_view();
        frames_[group.frames[next++].second] = {location_of(mapping, name), name.named,
                                                is_tracing_machinery(in_kernel),
                                                has_wakers ? signs_of(in_kernel) : uint8_t{0}};
      });
    }
  }

  const Labels& target_labels(uint32_t target) const {
    static const Labels kNone;
    const auto found = facts_.target_labels.find(target);
    return found == facts_.target_labels.end() ? kNone : found->second;
  }

  uint32_t labels_of(const Recording::Key& key, const Wake& wake) {
    const auto [entry, is_new] = label_sets_.try_emplace(
        std::tuple(key.thread, key.state, wake.cause.empty(), wake.is_futex), profile_.label_sets.size());
    if (!is_new) return entry->second;
    const ThreadLabels& thread = *threads_[key.thread];
    profile::LabelSet& labels = profile_.label_sets.emplace_back();
    const auto add = [&](std::string_view name, std::string_view value) {
      if (!value.empty()) labels.push_back({.key = text(name), .text = text(value)});
    };
    Labels named = thread.service ? *thread.service : Labels();
    named.insert(target_labels(thread.target).begin(), target_labels(thread.target).end());
    for (const auto& [name, value] : named) add(name, value);
    add("process.pid", std::to_string(thread.inner_pid));
    add("process.executable.name", thread.executable);
    add("process.title", thread.title);
    add("task.state", thread.task_state);
    add("task.started_by", thread.task_started_by);
    if (thread.inner_tid != 0 || !thread.thread_name.empty()) {
      add("thread.id", std::to_string(thread.inner_tid));
      add("thread.name", thread.thread_name);
      add("thread.state", kStateNames.at(key.state));
    }
    add("trace_id", thread.span.trace_id);
    add("span_id", thread.span.span_id);
    if (wake.is_futex && thread.futex != 0) add("futex.address", fmt::format("{:#x}", thread.futex));
    const WakerLabels& waker = thread.waker;
    if (waker.target == 0 || !wake.cause.empty()) return entry->second;
    for (const auto& [name, value] : target_labels(waker.target)) {
      if (name == "k8s.namespace.name" || name == "k8s.pod.name" || name == "k8s.container.name")
        add("waker." + name, value);
    }
    add("waker.process.pid", std::to_string(waker.inner_pid));
    add("waker.process.executable.name", waker.executable);
    add("waker.process.title", waker.title);
    add("waker.thread.id", std::to_string(waker.inner_tid));
    add("waker.thread.name", waker.thread_name);
    return entry->second;
  }

  // Replaces `locations`, and counts the frames.
  void locate(const Recording::Sample& sample, std::span<const uint32_t> stack, const Wake& wake,
              std::vector<uint32_t>& locations, profile::TypeQuality& quality) {
    locations.clear();
    if (!wake.cause.empty()) locations.push_back(placeholder(wake.cause));
    bool is_at_leaf = true;
    for (const uint32_t frame : stack.subspan(wake.cause.empty() ? 0 : wake.waker_frames)) {
      if (frame == Recording::kTruncated) {
        locations.push_back(placeholder(profile::kTruncatedFrame));
      } else if (!is_at_leaf || sample.key.state == THREAD_RUNNING || !frames_[frame].is_machinery) {
        locations.push_back(frames_[frame].location);
        is_at_leaf = frames_[frame].placeholder == Placeholder::kWokenBy;
        quality.frames += sample.stacks_taken;
        if (frames_[frame].named) quality.named_frames += sample.stacks_taken;
      }
    }
  }

  [[nodiscard]] bool is_whole(ProfileType type, std::span<const uint32_t> stack) const {
    if (stack.back() == Recording::kTruncated) return false;
    const auto is_cut_waker = [&](uint32_t frame) {
      return frame != Recording::kTruncated && frames_[frame].placeholder == Placeholder::kCutWaker;
    };
    return type != ProfileType::kWakers || std::ranges::none_of(stack, is_cut_waker);
  }

  void write_samples() {
    const std::vector<const std::vector<uint32_t>*> stacks = by_index(recording_.stacks);
    std::map<ProfileType, profile::TypeQuality> by_type;
    for (const ProfileType type : facts_.types) by_type[type] = {};
    std::vector<bool> on_timeline(recording_.samples.size());
    for (const profile::Event& event : recording_.timeline) on_timeline[event.sample] = true;
    for (const profile::AllocationEvent& event : recording_.allocations) on_timeline[event.sample] = true;
    std::vector<uint32_t> locations;
    for (const Recording::Sample& sample : recording_.samples) {
      if (!is_kept(sample)) {
        written_as_.push_back(0);
        continue;
      }
      profile::TypeQuality& quality = by_type[sample.key.type];
      const Wake wake = wake_of(sample, *stacks[sample.key.stack]);
      locate(sample, *stacks[sample.key.stack], wake, locations, quality);
      quality.samples += sample.stacks_taken;
      if (is_whole(sample.key.type, *stacks[sample.key.stack]))
        quality.complete_stacks += sample.stacks_taken;
      const bool is_reading = sample.stacks_taken > 0 &&
                              profile::info(sample.key.type).aggregation == profile::Aggregation::kLevel;
      const bool is_empty =
          sample.values == decltype(sample.values){} && !on_timeline[written_as_.size()] && !is_reading;
      written_as_.push_back(is_empty ? 0 : profile_.add_sample(locations, labels_of(sample.key, wake)));
      if (!is_empty) write_values(sample, written_as_.back());
    }
    for (const auto& [type, counts] : by_type) add_to_quality(type, counts);
  }

  void write_values(const Recording::Sample& sample, uint32_t index) {
    for (size_t i = 0; i < profile::info(sample.key.type).sample_types().size(); ++i) {
      const size_t column = first_columns_.at(sample.key.type) + i;
      profile_.values_of(index)[column] = sample.values.at(i);
      profile_.set_stacks_taken(index, column, static_cast<int64_t>(sample.stacks_taken));
    }
  }

  void add_to_quality(ProfileType type, const profile::TypeQuality& counts) {
    recording_.quality += {.samples = counts.samples,
                           .complete_stacks = counts.complete_stacks,
                           .frames = counts.frames,
                           .named_frames = counts.named_frames,
                           .by_type = {{std::string(profile::info(type).name), counts}}};
  }

  std::vector<ProcessSummary> summarise_processes() const {
    std::map<std::tuple<uint32_t, uint32_t, std::string>, ProcessSummary> by_process;
    for (const Recording::Sample& sample : recording_.samples) {
      if (!is_kept(sample)) continue;
      const ThreadLabels& thread = *threads_[sample.key.thread];
      ProcessSummary& summary = by_process[{thread.target, thread.inner_pid, thread.executable}];
      if (summary.runtime.empty()) {
        summary = {.target_labels = target_labels(thread.target),
                   .pid = static_cast<pid_t>(thread.inner_pid),
                   .name = thread.executable.empty() ? thread.thread_name : thread.executable};
      }
      // A process has samples from before it loaded its runtime.
      if (summary.runtime.empty() || thread.runtime != "native") summary.runtime = thread.runtime;
      summary.samples += sample.stacks_taken;
    }
    std::vector<ProcessSummary> processes;
    processes.reserve(by_process.size());
    for (auto& [key, summary] : by_process) processes.push_back(std::move(summary));
    std::ranges::stable_sort(processes, std::greater(), &ProcessSummary::samples);
    return processes;
  }

  Recording& recording_;
  const WindowFacts& facts_;
  std::vector<const ThreadLabels*> threads_;
  profile::Profile profile_;
  std::map<ProfileType, size_t> first_columns_;
  std::vector<NamedFrame> frames_;
  std::vector<uint32_t> written_as_;  // the profile's sample for each of the recording's
  absl::flat_hash_map<std::pair<StringId, StringId>, uint32_t> functions_, mappings_;
  absl::flat_hash_map<std::tuple<uint32_t, uint64_t, size_t>, uint32_t> locations_;
  absl::flat_hash_map<std::tuple<uint32_t, thread_state, bool, bool>, uint32_t> label_sets_;
};

}  // namespace

void label_found_containers(const Recording& recording, std::map<uint32_t, FoundContainer> found,
                            const LabelContainers& label, uint64_t earliest_start, WindowFacts& facts) {
  std::set<uint32_t> sampled;
  for (const auto& [thread, index] : recording.threads) sampled.insert({thread.target, thread.waker.target});
  std::erase_if(found,
                [&](const auto& entry) { return entry.second.id.empty() || !sampled.contains(entry.first); });
  if (found.empty()) return;
  const std::map<std::string, Labels> labels = label(found);
  for (const auto& [target, container] : found) {
    const auto known = labels.find(container.id);
    if (known == labels.end()) continue;
    facts.target_labels[target] = known->second;
    facts.start_nanos =
        std::min(facts.start_nanos, static_cast<int64_t>(std::max(container.first_ran, earliest_start)));
  }
}

Window build_window(Recording& recording, const WindowFacts& facts) {
  return Builder(recording, facts).build();
}

}  // namespace podprof::agent
