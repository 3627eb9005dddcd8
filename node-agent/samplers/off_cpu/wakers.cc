#include "node-agent/samplers/off_cpu/wakers.h"

#include "common/base/clock.h"
#include "common/reasons/capture.h"

namespace podprof::agent {

void Wakers::add_waker(const sample_record& sample, const Stack& stack) {
  Waker& waker = wakers_[sample.detail] = {sample.time, stack};
  if (sample.user_side == USER_SIDE_NONE) {
    waker.stack.frames.push_back(Frame::of(Placeholder::kKernelThread));
  } else if (sample.kind == RECORD_OUTSIDE_WAKER) {
    waker.stack.frames.push_back(Frame::of(Placeholder::kAnotherProcess));
  } else if (stack.cut_by != nullptr) {
    waker.stack.frames.push_back(Frame::of(Placeholder::kCutWaker));
  }
}

void Wakers::add_wake(const wait_record& wake, const Stack* waiter) {
  const auto found = wakers_.extract(wake.who.kernel_tid);
  if (!found || found.mapped().time != wake.time || wake.time <= wake.wait.since) return;
  Stack joined = std::move(found.mapped().stack);
  const WakerLabels waker{joined.thread.target,      joined.thread.inner_pid,  joined.thread.inner_tid,
                          joined.thread.thread_name, joined.thread.executable, joined.thread.title};
  const bool is_cut = !joined.frames.empty() && joined.frames.back() == Frame::of(Placeholder::kCutWaker);
  const char* waker_cut_by = is_cut ? joined.cut_by : nullptr;
  joined.frames.push_back(Frame::of(Placeholder::kWokenBy));
  joined.thread = waiter != nullptr ? waiter->thread : labels_of(wake.who);
  joined.thread.waker = waker;
  joined.cut_by = waiter != nullptr ? waiter->cut_by : reason::kStackNotTaken;
  // The root is the waiter's, and whole, but the stack is not.
  if (joined.cut_by == nullptr && waker_cut_by != nullptr)
    ++recording_.quality.by_type["wakers"].incomplete[waker_cut_by];
  if (waiter != nullptr) {
    joined.thread.futex = waiter->call_argument;
    joined.frames.insert(joined.frames.end(), waiter->frames.begin(), waiter->frames.end());
    joined.sources.insert(joined.sources.end(), waiter->sources.begin(), waiter->sources.end());
  }
  const uint64_t length = wake.time - wake.wait.since;
  // A shorter wait stands for those that were not sampled.
  const uint64_t weight = length < RARE_WAIT_NANOS ? wake.wait.weight : 1;
  const auto state = static_cast<thread_state>(wake.wait.state % THREAD_STATES);
  const uint32_t sample = recording_.count_taken(profile::ProfileType::kWakers, joined, state);
  recording_.add(sample, {static_cast<int64_t>(length * weight)});
  // The event stays within the window, or a range over the window would have only a part of the wait.
  const uint64_t start =
      std::min<uint64_t>(std::max<uint64_t>(wake.wait.since, window_start_), wake.time - 1);
  recording_.add_event({.time_nanos = static_cast<int64_t>(start),
                        .length_nanos = static_cast<int64_t>(wake.time - start),
                        .sample = sample,
                        .cpu = wake.wait.cpu});
}

void Wakers::end_window(uint64_t now) {
  window_start_ = now;
  absl::erase_if(wakers_, [&](const auto& entry) { return entry.second.time + kSecond < now; });
}

}  // namespace podprof::agent
