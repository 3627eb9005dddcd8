#include "node-agent/capture/recording.h"

#include <algorithm>

namespace podprof::agent {
namespace {

// Once stacks are cut to their leaf, so many more leaves and samples are still told apart.
constexpr size_t kSpareEntries = 1000;

}  // namespace

uint32_t Recording::frame_of(const Frame& frame, bool may_add) {
  if (!may_add) {
    const auto known = frames.find(frame);
    return known != frames.end() ? known->second : kTruncated;
  }
  const auto [entry, is_new] = frames.try_emplace(frame, frames.size());
  if (is_new && frame.source != nullptr && !sources_.contains(frame.source))
    sources_[frame.source] = frame.source->shared_from_this();
  return entry->second;
}

uint32_t Recording::stack_of(const Stack& stack) {
  const bool has_room = stored_frames_ < limits_.stored_frames && samples.size() < limits_.samples &&
                        frames.size() < limits_.distinct_frames;
  const bool has_room_for_leaf = frames.size() < limits_.distinct_frames + kSpareEntries;
  scratch_.clear();
  for (const Frame& frame : stack.frames)
    scratch_.push_back(frame_of(frame, scratch_.empty() ? has_room_for_leaf : has_room));
  if (!stack.whole || scratch_.empty()) scratch_.push_back(kTruncated);
  if (const auto known = stacks.find(scratch_); known != stacks.end()) return known->second;
  if (!has_room) {
    note_limit(
        "TooManyStacks",
        "the window had more distinct stacks than the agent keeps, so later ones are cut to their leaf: "
        "use a shorter window");
    scratch_.resize(1);
    if (scratch_[0] != kTruncated) scratch_.push_back(kTruncated);
  }
  const auto [entry, is_new] = stacks.try_emplace(scratch_, stacks.size());
  if (is_new) stored_frames_ += scratch_.size();
  return entry->second;
}

uint32_t Recording::sample_of(const Stack& stack, thread_state state) {
  Key key{.stack = stack_of(stack), .state = state};
  if (samples.size() < limits_.samples + kSpareEntries) {
    key.thread = threads.try_emplace(stack.thread, threads.size()).first->second;
  } else {
    // Threads come and go without limit too, so a full recording tells them apart only in the samples it has.
    const auto known = threads.find(stack.thread);
    const ThreadLabels anyone{.target = stack.thread.target, .runtime = stack.thread.runtime};
    key.thread = known != threads.end() && sample_indexes_.contains(Key{key.stack, known->second, state})
                     ? known->second
                     : threads.try_emplace(anyone, threads.size()).first->second;
  }
  const auto [entry, is_new] = sample_indexes_.try_emplace(key, samples.size());
  if (is_new) samples.push_back({key});
  return entry->second;
}

uint32_t Recording::count_taken(const Stack& stack, thread_state state) {
  const uint32_t sample = sample_of(stack, state);
  ++samples[sample].stacks_taken;
  return sample;
}

void Recording::add_event(const profile::Event& event) {
  if (timeline.size() < limits_.events) {
    timeline.push_back(event);
    return;
  }
  note_limit("TimelineCut",
             "the timeline holds only the window's first million events, while totals are complete: use a "
             "shorter window");
}

void Recording::note_limit(const char* reason, const char* message) {
  if (!stopped_growing_) quality.notices.try_emplace(reason, message);  // else the cause has its own notice
}

size_t Recording::bytes_to_name() const {
  return stored_frames_ * 16 + frames.size() * 400 + samples.size() * 300 + threads.size() * 1000 +
         timeline.size() * 32;
}

void Recording::stop_growing() {
  if (std::exchange(stopped_growing_, true)) return;
  limits_ = {.stored_frames = 0,
             .distinct_frames = std::min(limits_.distinct_frames, frames.size()),
             .samples = std::min(limits_.samples, samples.size()),
             .events = 0};
}

}  // namespace podprof::agent
