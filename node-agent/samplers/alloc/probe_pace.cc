#include "node-agent/samplers/alloc/probe_pace.h"

#include <algorithm>

#include "common/base/clock.h"

namespace podprof::agent {
namespace {

constexpr uint64_t kTimeForEachCost = 4;
// Time that was not used may be spent later, so that a few new processes are all probed at once.
constexpr uint64_t kSavedNanos = 400 * kMillisecond;
constexpr uint64_t kShortWaitNanos = 5 * kMillisecond;

}  // namespace

bool ProbePace::allows_setting(uint64_t now) const {
  return now >= rested_at_ && now + kShortWaitNanos >= last_closing_;
}

void ProbePace::spend(uint64_t now, uint64_t cost) {
  rested_at_ = std::max(rested_at_, now - std::min(now, kSavedNanos)) + (kTimeForEachCost * cost);
}

uint64_t ProbePace::plan_closing(uint64_t now, uint64_t cost) {
  spend(now, cost);
  last_closing_ = std::max(now, next_closing_);
  next_closing_ = last_closing_ + cost;
  return last_closing_;
}

}  // namespace podprof::agent
