#include "node-agent/samplers/heap/followed_heap.h"

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/future.h"
#include "common/reasons/capture.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

// The rest after an overrun doubles each time, from half a second to half a minute.
constexpr uint64_t kFirstRestNanos = 500 * kMillisecond;
constexpr int kMostDoublings = 6;

}  // namespace

void remove_inherited_probes(const ProbeKit& kit, const std::vector<HeapAllocator>& allocators) {
  for (const HeapAllocator& allocator : allocators)
    kit.remove_inherited(allocator.binary, *allocator.functions);
}

FollowedHeap::FollowedHeap(const HeapKit& kit, pid_t pid, uint32_t slot,
                           std::vector<HeapAllocator> allocators)
    : kit_(kit),
      pid_(pid),
      slot_(slot),
      allocators_(std::move(allocators)),
      blocks_(kit.blocks, pid),
      counts_(kit.calls.probes.counts(slot)),
      cpu_nanos_(process_cpu_nanos(pid)) {}

FollowedHeap::~FollowedHeap() {
  take_out();
  for (const HeapAllocator& allocator : allocators_) {
    for (const HeapFunction& function : *allocator.functions)
      kit_.sites.erase({function.probe.address + allocator.bias, static_cast<uint64_t>(pid_)});
  }
}

void FollowedHeap::take_out() {
  kit_.calls.probes.take_out(slot_);
  setting_ = {};
  is_probing_ = false;
  blocks_.clear();
}

bool FollowedHeap::is_following() const {
  return is_probing_ && !setting_.valid() && kit_.calls.probes.overrun_time(slot_) == 0;
}

void FollowedHeap::measure(ProbeBudget::Usage& usage) {
  const probe_counts before = std::exchange(counts_, kit_.calls.probes.counts(slot_));
  const probe_counts added = counts_ - before;
  const uint64_t cpu = std::max(process_cpu_nanos(pid_), cpu_nanos_);
  if (is_waiting() && (is_delayed_ || setting_.valid()) && cpu > cpu_nanos_) has_missed_start_ = true;
  usage.cpu_nanos += cpu - std::exchange(cpu_nanos_, cpu);
  usage.cost_nanos += added.cost_nanos;
  usage.slept = usage.slept || added.sleeps > 0;
  check_setting();
  if (!is_probing_ || kit_.calls.probes.overrun_time(slot_) == 0) return;
  take_out();
  rests_until_ = monotonic_nanos() + (kFirstRestNanos << std::min(overruns_++, kMostDoublings));
}

bool FollowedHeap::allow(uint64_t allowance_nanos, uint64_t now) {
  ProbeSwitch& probes = kit_.calls.probes;
  if (is_probing_) probes.extend(slot_, allowance_nanos);
  if (is_probing_ || refusal_ || now < rests_until_ || allowance_nanos == 0) return false;
  if (!probes.is_ready()) {
    if (is_waiting() && !std::exchange(is_delayed_, true)) remove_inherited_probes(kit_.calls, allocators_);
    return false;
  }
  std::vector<WantedProbes> wanted;
  // A block is taken at a return, so by then every free has its probe.
  for (const bool for_returns : {false, true}) {
    for (const HeapAllocator& allocator : allocators_) {
      Result<WantedProbes> prepared = prepare(allocator, for_returns);
      if (!prepared) {
        refusal_ = prepared.error();
        return false;
      }
      wanted.push_back(*std::move(prepared));
    }
  }
  probes.renew(slot_, allowance_nanos);
  is_probing_ = true;
  setting_ = probes.put_in(slot_, std::move(wanted));
  check_setting();
  return true;
}

void FollowedHeap::check_setting() {
  if (!setting_.valid() || is_under_way(setting_)) return;
  const ProbeSetter::Outcome outcome = std::exchange(setting_, {}).get();
  since_ = outcome.time;
  for (const std::optional<Error>& error : outcome.errors) refusal_ = refusal_ ? refusal_ : error;
  if (refusal_) take_out();
}

Result<WantedProbes> FollowedHeap::prepare(const HeapAllocator& allocator, bool for_returns) {
  const ProbeCosts& costs = kit_.calls.costs;
  WantedProbes wanted = kit_.calls.wanted(allocator.binary, pid_);
  wanted.on_return = for_returns;
  if (for_returns) wanted.program_fd = kit_.return_program_fd;
  for (const HeapFunction& function : *allocator.functions) {
    const bool allocates = function.actions != FREES_FIRST;
    if (for_returns && !allocates) continue;
    const heap_site site{static_cast<__u8>(function.argument), function.actions, static_cast<__u16>(slot_),
                         (function.probe.emulated ? costs.emulated_nanos : costs.stepped_nanos) +
                             (allocates ? costs.emulated_nanos : 0)};
    const std::optional<uint64_t> offset = allocator.binary->elf().file_offset_of(function.probe.address);
    if (!offset ||
        !kit_.sites.put({function.probe.address + allocator.bias, static_cast<uint64_t>(pid_)}, site))
      return Error{reason::kHeapNotFollowed, "there is no room for the allocator's probes",
                   "narrow the target"};
    wanted.offsets.push_back(*offset);
  }
  return wanted;
}

void FollowedHeap::add_sample(const sample_record& sample, const Stack& stack) {
  check_setting();
  if (is_probing_ && !setting_.valid() && sample.time >= since_) {
    blocks_.add(sample, stack);
  } else {
    LiveBlocks::discard(kit_.blocks, sample);
  }
}

}  // namespace podprof::agent
