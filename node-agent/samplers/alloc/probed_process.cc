#include "node-agent/samplers/alloc/probed_process.h"

#include <algorithm>
#include <cmath>

#include "common/base/clock.h"
#include "common/base/future.h"
#include "common/reasons/capture.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

constexpr auto kType = profile::ProfileType::kAlloc;
constexpr size_t kMaxBurstStacks = 4096;
// From an overrun until the probes are out.
constexpr uint64_t kRemovalNanos = 2 * kMillisecond;
// A process that has just started waits this long for its first turn at most, before it counts as missed.
constexpr uint64_t kFirstTurnNanos = 20 * kMillisecond;

void add(Recording& recording, const profile::AllocationEvent& event) {
  recording.add(event.sample, {event.objects, event.bytes});
  recording.add_event(event);
}

}  // namespace

void remove_inherited_probes(const ProbeKit& kit, const std::vector<Allocator>& allocators) {
  for (const Allocator& allocator : allocators) kit.remove_inherited(allocator.binary, *allocator.sites);
}

void note_probes_delayed(Recording& recording) {
  recording.quality.notices.try_emplace(
      reason::kProbesDelayed,
      "some processes' first allocations are missing, as their probes had to wait: setting them takes the "
      "kernel longer the more processes share an allocator's file. Narrow the target, or capture for longer");
}

void record_allocation(Recording& recording, const sample_record& sample, const Stack& stack,
                       double objects) {
  add(recording, {.time_nanos = static_cast<int64_t>(sample.time),
                  .objects = std::llround(objects),
                  .bytes = static_cast<int64_t>(sample.weight * sample.detail),
                  .sample = recording.count_taken(kType, stack)});
}

ProbedProcess::ProbedProcess(const ProbeKit& kit, Recording& recording, pid_t pid, uint32_t slot)
    : kit_(kit),
      recording_(recording),
      pid_(pid),
      slot_(slot),
      counts_(kit.probes.counts(slot)),
      cpu_nanos_(process_cpu_nanos(pid)),
      before_burst_(counts_),
      pause_start_(monotonic_nanos() + kFirstTurnNanos) {}

ProbedProcess::~ProbedProcess() { set_allocators({}); }

void ProbedProcess::set_allocators(std::vector<Allocator> allocators) {
  const auto is_in = [](const std::vector<Allocator>& all, const Allocator& one) {
    return std::ranges::count(all, one) > 0;
  };
  const std::vector<Allocator> before = std::exchange(allocators_, std::move(allocators));
  bool lost_one = false;
  for (const Allocator& old : before) {
    if (is_in(allocators_, old)) continue;
    forget_sites(old);
    lost_one = true;
  }
  if (lost_one) kit_.probes.take_out(slot_);
  std::vector<Allocator> unprobed = allocators_;
  std::erase_if(unprobed, [&](const Allocator& allocator) { return !lost_one && is_in(before, allocator); });
  if (!is_probing_ || unprobed.empty()) return;
  if (kit_.probes.is_ready()) {
    attach(unprobed);
    return;
  }
  // It waits its turn as a new process does.
  kit_.probes.take_out(slot_, true);
  for (const Allocator& allocator : allocators_) forget_sites(allocator);
  is_probing_ = false;
  burst_end_ = 0;
  begin_burst(monotonic_nanos());
  pause_start_ = burst_start_ + kFirstTurnNanos;
}

void ProbedProcess::attach(const std::vector<Allocator>& allocators) {
  check_setting();
  being_set_.clear();
  std::vector<WantedProbes> wanted;
  for (const Allocator& allocator : allocators) {
    if (refused_.contains(allocator.bias)) continue;
    WantedProbes probes = kit_.wanted(allocator.binary, pid_);
    for (const AllocatorSite& site : *allocator.sites) {
      const std::optional<uint64_t> offset = allocator.binary->elf().file_offset_of(site.probe.address);
      const probe_site probe{
          .size_argument = static_cast<__u8>(site.argument),
          .tail_call = static_cast<__u8>(site.jumps),
          .slot = static_cast<__u16>(slot_),
          .trap_nanos = site.probe.emulated ? kit_.costs.emulated_nanos : kit_.costs.stepped_nanos};
      if (offset && kit_.sites.put({site.probe.address + allocator.bias, static_cast<uint64_t>(pid_)}, probe))
        probes.offsets.push_back(*offset);
    }
    if (probes.offsets.empty()) continue;
    wanted.push_back(std::move(probes));
    being_set_.push_back(allocator.bias);
  }
  if (wanted.empty()) return;
  setting_ = kit_.probes.put_in(slot_, std::move(wanted));
  check_setting();
}

void ProbedProcess::check_setting() {
  if (!setting_.valid() || is_under_way(setting_)) return;
  const ProbeSetter::Outcome outcome = std::exchange(setting_, {}).get();
  for (size_t i = 0; i < being_set_.size(); ++i) {
    const std::optional<Error>& error = outcome.errors[i];
    if (!error) continue;
    if (error->code != ESRCH) recording_.quality.notices[error->reason] = error->describe();
    refused_.insert(being_set_[i]);
  }
}

void ProbedProcess::forget_sites(const Allocator& allocator) const {
  for (const AllocatorSite& site : *allocator.sites)
    kit_.sites.erase({site.probe.address + allocator.bias, static_cast<uint64_t>(pid_)});
}

void ProbedProcess::add_sample(const sample_record& sample, const Stack& stack,
                               std::span<const TracedFrame> callers) {
  // One allocation function called another, and the outer call is the one that counts.
  if (holds_allocator(allocators_, callers)) return;
  auto objects = static_cast<double>(sample.weight);
  // A buffer is taken to fill with objects like the one that asked for it.
  const AllocatorSite* site = site_at(allocators_, sample.registers[kPc]);
  if (site != nullptr && site->argument == SIZE_OF_BUFFER_IN_THIRD && sample.registers[kRcx] != 0)
    objects *= static_cast<double>(sample.detail) / static_cast<double>(sample.registers[kRcx]);
  record_allocation(recording_, sample, stack, objects);

  if (sample.time < burst_start_) return;
  if (burst_.size() == kMaxBurstStacks) begin_burst(sample.time);
  burst_.push_back({stack, objects, static_cast<double>(sample.weight * sample.detail)});
  burst_.back().stack.thread.span = {};  // a pause belongs to other requests
  burst_threads_.insert(sample.who.tid);
}

bool ProbedProcess::is_in_probe(const sample_record& sample) const {
  const bool were_in =
      sample.time >= probing_since_ && (is_probing_ || sample.time < burst_end_ + kRemovalNanos);
  return (were_in || sample.kernel_frames > 0) && is_at_probe(allocators_, sample.registers[kPc]);
}

void ProbedProcess::measure(ProbeBudget::Usage& usage) {
  const probe_counts before = std::exchange(counts_, kit_.probes.counts(slot_));
  const probe_counts added = counts_ - before;
  const uint64_t cpu = std::max(process_cpu_nanos(pid_), cpu_nanos_);
  const uint64_t used = cpu - std::exchange(cpu_nanos_, cpu);
  is_allocating_ = added.hits > 0;
  recording_.quality.bpf_cpu_nanos += added.cost_nanos;
  usage.cpu_nanos += used;
  usage.cost_nanos += added.cost_nanos;
  usage.slept = usage.slept || added.sleeps > 0;
  if (setting_.valid() && used > 0) note_probes_delayed(recording_);
  check_setting();
  if (const uint64_t overrun = is_probing_ ? kit_.probes.overrun_time(slot_) : 0) {
    kit_.probes.take_out(slot_);
    is_probing_ = false;
    usage.overran = true;
    pause_start_ = burst_end_ = overrun;
    const uint64_t in_burst =
        added.cost_nanos + added.gap_nanos - std::min(added.gap_nanos, added.timed_trap_nanos);
    pause_cpu_nanos_ = used - std::min(used, in_burst);
  } else if (!is_probing_) {
    pause_cpu_nanos_ += used - std::min<uint64_t>(used, added.cost_nanos);
  }
}

void ProbedProcess::delay() {
  if (burst_end_ == 0 && !std::exchange(is_delayed_, true)) remove_inherited_probes(kit_, allocators_);
}

void ProbedProcess::put_in(uint64_t allowance_nanos) {
  is_delayed_ = false;
  kit_.probes.renew(slot_, allowance_nanos);
  is_probing_ = true;
  probing_since_ = monotonic_nanos();
  begin_burst(probing_since_);
  attach(allocators_);
}

void ProbedProcess::begin_burst(uint64_t now) {
  burst_start_ = now;
  before_burst_ = kit_.probes.counts(slot_);
  burst_.clear();
  burst_threads_.clear();
}

bool ProbedProcess::estimate_pause(uint64_t now) {
  if (is_probing_ || now <= pause_start_) return false;
  const uint64_t start = std::exchange(pause_start_, now);
  const Pause pause{now - start, std::exchange(pause_cpu_nanos_, 0)};
  if (burst_.empty()) return pause.cpu_nanos > 0;
  const Burst burst{counts_ - before_burst_, burst_end_ - std::min(burst_start_, burst_end_),
                    burst_threads_.size()};
  const double repeats = repeats_of(burst, pause, kit_.costs);
  std::map<uint32_t, std::pair<double, double>> by_sample;
  for (const Allocation& allocation : burst_) {
    auto& [objects, bytes] = by_sample[recording_.sample_of(kType, allocation.stack)];
    objects += allocation.objects * repeats;
    bytes += allocation.bytes * repeats;
  }
  for (const auto& [sample, sums] : by_sample) {
    add(recording_, {static_cast<int64_t>(start), static_cast<int64_t>(pause.wall_nanos),
                     std::llround(sums.first), std::llround(sums.second), sample});
  }
  return true;
}

}  // namespace podprof::agent
