#include "node-agent/samplers/alloc/probe_pace.h"

#include <algorithm>

#include "common/base/clock.h"

namespace podprof::agent {
namespace {

constexpr uint64_t kTimeForEachCost = 4;
// Time that was not used may be spent later, so that a few new processes are all probed at once.
constexpr uint64_t kSavedNanos = 400 * kMillisecond;

}  // namespace

void ProbePace::spend(uint64_t now, uint64_t cost) {
  rested_at_ = std::max(rested_at_, now - std::min(now, kSavedNanos)) + (kTimeForEachCost * cost);
}

}  // namespace podprof::agent
