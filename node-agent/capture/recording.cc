#include "node-agent/capture/recording.h"

namespace podprof::agent {
namespace {

// Past these, totals stay right and detail is given up. Together they take about 80 MB.
constexpr size_t kMaxStoredFrames = 6'000'000;
constexpr size_t kMaxDistinctFrames = 300'000;
constexpr size_t kMaxSamples = 200'000;
constexpr size_t kMaxEvents = 1'000'000;

}  // namespace

uint32_t Recording::frame_of(const Frame& frame) {
  const auto [entry, is_new] = frames.try_emplace(frame, frames.size());
  if (is_new && frame.source != nullptr && !sources_.contains(frame.source))
    sources_[frame.source] = frame.source->shared_from_this();
  return entry->second;
}

uint32_t Recording::stack_of(const Stack& stack) {
  scratch_.clear();
  if (frames.size() < kMaxDistinctFrames) {
    for (const Frame& frame : stack.frames) scratch_.push_back(frame_of(frame));
  }
  if (!stack.whole || scratch_.empty()) scratch_.push_back(kTruncated);
  if (const auto known = stacks.find(scratch_); known != stacks.end() && frames.size() < kMaxDistinctFrames)
    return known->second;
  if (stored_frames_ > kMaxStoredFrames || samples.size() > kMaxSamples ||
      frames.size() >= kMaxDistinctFrames) {
    quality.notices.try_emplace("TooManyStacks",
                                "the window had more distinct stacks than the agent keeps, so later ones are "
                                "cut to their leaf: use a shorter window");
    scratch_.resize(1);
    if (scratch_[0] != kTruncated) scratch_.push_back(kTruncated);
  }
  stored_frames_ += scratch_.size();
  return stacks.try_emplace(scratch_, stacks.size()).first->second;
}

uint32_t Recording::sample_of(const Stack& stack, thread_state state) {
  // Threads come and go without limit too, so a full recording no longer tells them apart.
  const ThreadLabels anyone{.target = stack.thread.target, .is_go = stack.thread.is_go};
  const bool fits = samples.size() <= kMaxSamples || threads.contains(stack.thread);
  const Key key{stack_of(stack),
                threads.try_emplace(fits ? stack.thread : anyone, threads.size()).first->second, state};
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
  if (timeline.size() < kMaxEvents) {
    timeline.push_back(event);
    return;
  }
  quality.notices.try_emplace("TimelineCut",
                              "the timeline holds only the window's first million events, while totals are "
                              "complete: use a shorter window");
}

}  // namespace podprof::agent
