#include "node-agent/capture/wait_tracker.h"

namespace podprof::agent {
namespace {

// A survey visits every task of the node.
constexpr uint64_t kCheckIntervalNanos = 150'000'000;
constexpr uint64_t kStillNanos = 20'000'000;

}  // namespace

void WaitTracker::add_stack(const sample_record& sample, const Stack& stack) {
  ledger_.add_stack(
      sample.who.kernel_tid,
      {.since = sample.time, .state = sample.state, .site = static_cast<uint32_t>(sample.detail)}, stack);
  if (sample.weight > 1) sampled_threads_.insert(sample.who.kernel_tid);
}

void WaitTracker::add(const wait_record& record) {
  const uint32_t thread = record.who.kernel_tid;
  if (record.kind == RECORD_WAIT) {
    ledger_.add_ended_wait(record);
    return;
  }
  ledger_.add_open_wait(record);
  ledger_.add_unreported(record);
  ledger_.forget(thread);
  if (surveying_) ended_in_survey_.insert(thread);
}

bool WaitTracker::wants_survey(uint64_t now) {
  if (now < next_check_) return false;
  next_check_ = now + kCheckIntervalNanos;
  bool wanted = false;
  absl::erase_if(sampled_threads_, [&](uint32_t id) {
    const std::optional<thread_entry> thread = programs_.threads.get(id);
    if (!thread) return true;
    const wait_span& wait = thread->wait;
    const bool is_still = wait.since != 0 && wait.state != THREAD_RUNNABLE && wait.since + kStillNanos < now;
    wanted = wanted || (is_still && wait.weight == 0 && !ledger_.has_stack(id, wait));
    return false;
  });
  return wanted;
}

void WaitTracker::survey(const std::function<void()>& drain) {
  const std::vector<thread_report> reports = programs_.survey_threads();
  surveying_ = true;
  drain();
  surveying_ = false;
  for (const auto& [report, still] : reports) {
    const uint32_t id = report.who.kernel_tid;
    if (ended_in_survey_.contains(id)) continue;
    if (still.time != 0 && !ledger_.has_stack(id, report.wait)) {
      const Stack& stack = stacks_.read_still(still);
      const std::optional<thread_entry> after = programs_.threads.get(id);
      // What was read of a thread that has run since is not the wait's stack.
      if (after && after->wait.since == report.wait.since) ledger_.add_stack(id, report.wait, stack);
    }
    if (report.kind == RECORD_THREAD_END) {
      add(report);
    } else {
      ledger_.add_open_wait(report);
      ledger_.add_unreported(report);
    }
  }
  ended_in_survey_.clear();
}

void WaitTracker::end_window() {
  // A thread's last record may have been lost, or may still be in the ring. So it is kept for one more
  // window.
  ledger_.end_window([&](uint32_t id) { return programs_.threads.get(id) || gone_.insert(id).second; });
  absl::erase_if(gone_, [&](uint32_t id) { return !ledger_.knows(id); });
}

}  // namespace podprof::agent
