#include "node-agent/recording/recording.h"

#include <algorithm>

#include "common/reasons/capture.h"

namespace podprof::agent {
namespace {

// Once stacks are cut to their leaf, so many more leaves and samples are still told apart.
constexpr size_t kSpareEntries = 1000;

}  // namespace

// An ordinary window's limits come to about 80 MB.
Recording::Recording(size_t scale)
    : limits_{.stored_frames = 6'000'000 * scale,
              .distinct_frames = 300'000 * scale,
              .samples = 200'000 * scale,
              .events = 1'000'000 * scale} {}

uint32_t Recording::frame_of(const Frame& frame, bool may_add) {
  if (!may_add) {
    const auto known = frames.find(frame);
    return known != frames.end() ? known->second : kTruncated;
  }
  const auto [entry, is_new] = frames.try_emplace(frame, frames.size());
  if (is_new && frame.source != nullptr) {
    Source& source = sources[frame.source];
    if (!source.source) source.source = frame.source->shared_from_this();
    source.frames.emplace_back(frame.address, entry->second);
  }
  return entry->second;
}

uint32_t Recording::stack_of(const Stack& stack) {
  const bool has_room = stored_frames_ < limits_.stored_frames && samples.size() < limits_.samples &&
                        frames.size() < limits_.distinct_frames;
  const bool has_room_for_leaf = frames.size() < limits_.distinct_frames + kSpareEntries;
  scratch_.clear();
  for (const Frame& frame : stack.frames)
    scratch_.push_back(frame_of(frame, scratch_.empty() ? has_room_for_leaf : has_room));
  if (stack.cut_by != nullptr || scratch_.empty()) scratch_.push_back(kTruncated);
  if (const auto known = stacks.find(scratch_); known != stacks.end()) return known->second;
  if (!has_room) {
    note_limit(
        reason::kTooManyStacks,
        "the window had more distinct stacks than the agent keeps, so later ones are cut to their leaf: "
        "use a shorter window");
    scratch_.resize(1);
    if (scratch_[0] != kTruncated) scratch_.push_back(kTruncated);
  }
  const auto [entry, is_new] = stacks.try_emplace(scratch_, stacks.size());
  if (is_new) stored_frames_ += scratch_.size();
  return entry->second;
}

uint32_t Recording::thread_of(const ThreadLabels& thread, Key key) {
  const auto is_refused = [&](const auto& who) {
    return !who.title.empty() && !titles_.admits(who.target, who.inner_pid, who.title);
  };
  if (is_refused(thread) || is_refused(thread.waker)) {
    note_limit(reason::kTooManyTitles,
               "processes changed their titles too often, so later samples have no process.title: use a "
               "shorter window");
    ThreadLabels untitled = thread;
    (is_refused(thread) ? untitled.title : untitled.waker.title).clear();
    return thread_of(untitled, key);
  }
  if (samples.size() < limits_.samples + kSpareEntries)
    return threads.try_emplace(thread, threads.size()).first->second;
  // Threads come and go without limit too, so a full recording tells them apart only in the samples it has.
  if (const auto known = threads.find(thread); known != threads.end()) {
    key.thread = known->second;
    if (sample_indexes_.contains(key)) return known->second;
  }
  return threads.try_emplace({.target = thread.target, .runtime = thread.runtime}, threads.size())
      .first->second;
}

uint32_t Recording::sample_of(profile::ProfileType type, const Stack& stack, thread_state state) {
  Key key{.stack = stack_of(stack), .state = state, .type = type};
  key.thread = thread_of(stack.thread, key);
  const auto [entry, is_new] = sample_indexes_.try_emplace(key, samples.size());
  if (is_new) samples.push_back({key});
  return entry->second;
}

uint32_t Recording::count_taken(profile::ProfileType type, const Stack& stack, thread_state state) {
  return count_several(type, stack, 1, state);
}

uint32_t Recording::count_several(profile::ProfileType type, const Stack& stack, uint64_t count,
                                  thread_state state) {
  const uint32_t sample = sample_of(type, stack, state);
  samples[sample].stacks_taken += count;
  if (scratch_.back() == kTruncated) {
    const char* for_room = stopped_growing_ ? reason::kAgentMemoryShort : reason::kTooManyStacks;
    quality.by_type[std::string(profile::info(type).name)]
        .incomplete[stack.cut_by != nullptr ? stack.cut_by : for_room] += count;
  }
  return sample;
}

void Recording::add(uint32_t sample, const Values& values) {
  Values& sums = samples[sample].values;
  std::ranges::transform(sums, values, sums.begin(), std::plus());
}

void Recording::add_event(const profile::Event& event) {
  if (has_room_for_event()) timeline.push_back(event);
}

void Recording::add_event(const profile::AllocationEvent& event) {
  if (has_room_for_event()) allocations.push_back(event);
}

bool Recording::has_room_for_event() {
  if (timeline.size() + allocations.size() < limits_.events) return true;
  note_limit(reason::kTimelineCut,
             "the timeline holds only the window's first events, while totals are complete: use a "
             "shorter window");
  return false;
}

void Recording::note_limit(const char* reason, const char* message) {
  if (!stopped_growing_) quality.notices.try_emplace(reason, message);  // else the cause has its own notice
}

double Recording::fullness() const {
  if (stopped_growing_) return 0;
  const auto share = [](size_t count, size_t limit) {
    return static_cast<double>(count) / static_cast<double>(limit);
  };
  return std::max({share(stored_frames_, limits_.stored_frames),
                   share(frames.size(), limits_.distinct_frames), share(samples.size(), limits_.samples)});
}

size_t Recording::bytes_to_name() const {
  return stored_frames_ * 16 + frames.size() * 400 + samples.size() * 300 + threads.size() * 1000 +
         timeline.size() * 32 + allocations.size() * 48;
}

void Recording::stop_growing() {
  if (std::exchange(stopped_growing_, true)) return;
  limits_ = {.stored_frames = 0,
             .distinct_frames = std::min(limits_.distinct_frames, frames.size()),
             .samples = std::min(limits_.samples, samples.size()),
             .events = 0};
}

}  // namespace podprof::agent
