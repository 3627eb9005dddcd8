#include "node-agent/samplers/heap/native_heaps.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "common/base/file.h"
#include "common/reasons/capture.h"
#include "node-agent/kernel/kernel_check.h"
#include "node-agent/kernel/skeleton.h"
#include "node-agent/samplers/alloc/uprobe.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

constexpr uint32_t kMaxSites = 16384;
constexpr uint32_t kMaxBlocks = 32768;
constexpr uint32_t kMaxThreads = 4096;
// One overrun loses every block, so a container may save up for far longer bursts than alloc needs.
constexpr double kSavedNanos = 200e6;
// What was allocated in a shorter time is mostly about to be freed.
constexpr uint64_t kLeastStretchNanos = kSecond;

// From Linux 6.11 a probed function returns through a system call, and until a fix seccomp could refuse it,
// which kills the process. Any process may turn seccomp on later.
bool return_probes_are_unsafe() {
  const std::array<int, 3> version = this_kernel_version();
  return (version >= std::array{6, 11, 0} && version < std::array{6, 12, 14}) ||
         (version >= std::array{6, 13, 0} && version < std::array{6, 13, 3});
}

}  // namespace

void NativeHeaps::configure(capture_bpf& bpf) {
  const bool as_links = kernel_has_uprobe_links();
  for (bpf_program* program : {bpf.progs.on_heap_call, bpf.progs.on_heap_return}) {
    bpf_program__set_autoload(program, true);
    if (as_links)
      bpf_program__set_expected_attach_type(program, static_cast<bpf_attach_type>(kUprobeMultiAttachType));
  }
  bpf_map__set_max_entries(bpf.maps.heap_sites, kMaxSites);
  bpf_map__set_max_entries(bpf.maps.sampled_blocks, kMaxBlocks);
  bpf_map__set_max_entries(bpf.maps.open_calls, kMaxThreads);
  bpf_map__set_max_entries(bpf.maps.heap_meters, ProbeSwitch::kSlots);
}

Result<std::unique_ptr<NativeHeaps>> NativeHeaps::start(const SamplerContext& context) {
  const capture_bpf& bpf = context.programs.skeleton();
  PODPROF_ASSIGN(std::unique_ptr<ProbeSwitch> probes,
                 ProbeSwitch::start(bpf.maps.heap_meters, bpf.maps.heap_overruns));
  HeapKit kit{.calls = {.program_fd = bpf_program__fd(bpf.progs.on_heap_call),
                        .as_links = bpf_program__expected_attach_type(bpf.progs.on_heap_call) ==
                                    kUprobeMultiAttachType,
                        .sites = bpf.maps.heap_sites,
                        .probes = *probes},
              .return_program_fd = bpf_program__fd(bpf.progs.on_heap_return),
              .sites = bpf.maps.heap_sites,
              .blocks = bpf.maps.sampled_blocks};
  const auto turn = context.programs.claim.allowance().take_turn();
  PODPROF_ASSIGN(kit.calls.costs, measure_probe_costs(kit.calls));
  return std::make_unique<NativeHeaps>(context, std::move(probes), kit);
}

NativeHeaps::NativeHeaps(SamplerContext context, std::unique_ptr<ProbeSwitch> probes, const HeapKit& kit)
    : context_(std::move(context)), probes_(std::move(probes)), kit_(kit) {
  std::iota(free_slots_.rbegin(), free_slots_.rend(), 0);
}

void NativeHeaps::follow(const absl::flat_hash_set<pid_t>& changed) {
  if (changed.empty()) return;
  for (const pid_t pid : changed) follow(pid);
  next_tick_ = 0;
  tick(monotonic_nanos());
}

void NativeHeaps::follow(pid_t pid) {
  const Process* process = context_.processes.find(pid);
  const bool is_target = process != nullptr && process->is_target && pid != getpid() &&
                         (!process->leader_exited || is_live_thread(live_thread(pid)));
  std::vector<HeapAllocator> allocators = is_target ? finder_.find(*process) : std::vector<HeapAllocator>();
  if (is_target && context_.targets.without_filtered_forks({pid}).empty()) {
    stop_following(pid);
    if (!followed_.empty()) remove_inherited_probes(kit_.calls, allocators);
    return;
  }
  const auto known = followed_.find(pid);
  if (is_target && known != followed_.end() && known->second.known_since == process->known_since &&
      known->second.heap->allocators() == allocators)
    return;
  stop_following(pid);
  if (allocators.empty()) return;
  if (return_probes_are_unsafe()) {
    left_out_[pid] = {reason::kHeapNotFollowed,
                      "malloc is not followed, as on this kernel the probes can kill a process under seccomp",
                      "use Linux 6.12.14, 6.13.3 or later, or the type growth"};
    return;
  }
  if (free_slots_.empty()) {
    left_out_[pid] = {
        reason::kHeapNotFollowed,
        fmt::format("malloc is not followed, as it is in {} other processes", ProbeSwitch::kSlots),
        "narrow the target"};
    remove_inherited_probes(kit_.calls, allocators);
    return;
  }
  // Processes with one cgroup have one CPU limit.
  const std::string cgroup = read_file(fmt::format("/proc/{}/cgroup", pid)).value_or("");
  const Container fresh{ProbeBudget(context_.options.budget_of_each_type(), kSavedNanos), monotonic_nanos()};
  Container& container = containers_.try_emplace(cgroup, fresh).first->second;
  auto heap = std::make_unique<FollowedHeap>(kit_, pid, free_slots_.back(), std::move(allocators));
  free_slots_.pop_back();
  container.heaps.push_back(heap.get());
  followed_[pid] = {std::move(heap), &container, process->known_since};
}

void NativeHeaps::stop_following(pid_t pid) {
  left_out_.erase(pid);
  const auto followed = followed_.extract(pid);
  if (!followed) return;
  const auto& [heap, container, known_since] = followed.mapped();
  ProbeBudget::Usage last;
  heap->measure(last);
  container->budget.advance(last);
  std::erase(container->heaps, heap.get());
  free_slots_.push_back(heap->slot());
}

void NativeHeaps::add_sample(const sample_record& sample, const Stack& stack) {
  const auto found = followed_.find(static_cast<pid_t>(sample.who.pid));
  if (found == followed_.end()) {
    LiveBlocks::discard(kit_.blocks, sample);
    return;
  }
  found->second.heap->add_sample(sample, stack);
  if (++added_blocks_ > kMaxBlocks / 4) bound_blocks();
}

void NativeHeaps::bound_blocks() {
  added_blocks_ = 0;
  size_t count = 0;
  for (const auto& [pid, followed] : followed_) {
    followed.heap->blocks().drop_freed();
    count += followed.heap->blocks().size();
  }
  for (const auto& [pid, followed] : followed_) {
    if (count > kMaxBlocks / 2) followed.heap->blocks().thin_out();
  }
}

void NativeHeaps::tick(uint64_t now) {
  if (now < next_tick_) return;
  next_tick_ = now + (20 * kMillisecond);
  probes_->begin_round();
  for (Container* container : longest_unserved_first(containers_)) keep_to_budget(*container, now);
}

// Until then a container keeps its debt from one short-lived process to the next.
void NativeHeaps::end_window() {
  context_.recordings.current.quality.agent_cpu_nanos += probes_->take_cpu_nanos();
  std::erase_if(containers_, [](const auto& entry) { return entry.second.heaps.empty(); });
}

void NativeHeaps::keep_to_budget(Container& container, uint64_t now) {
  ProbeBudget::Usage usage{.elapsed_nanos = now - std::min(now, std::exchange(container.measured_at, now))};
  for (FollowedHeap* heap : container.heaps) heap->measure(usage);
  container.budget.advance(usage);
  context_.recordings.current.quality.bpf_cpu_nanos += usage.cost_nanos;
  for (FollowedHeap* heap : container.heaps) {
    if (heap->allow(container.budget.allowance(container.heaps.size()), now)) container.served_at = now;
  }
}

NativeHeaps::Reading NativeHeaps::read(pid_t pid) {
  if (const auto why = left_out_.find(pid); why != left_out_.end()) return {true, {}, why->second};
  const auto found = followed_.find(pid);
  if (found == followed_.end()) return {};
  FollowedHeap& heap = *found->second.heap;
  Reading reading{true, {}, heap.refusal()};
  if (reading.notice) return reading;
  if (heap.is_waiting() && !heap.has_overrun() && found->second.container->budget.has_credit()) {
    reading.notice = {reason::kHeapNotFollowed,
                      "malloc is not followed yet, as its probes have to wait their turn",
                      "narrow the target, or capture for longer"};
    return reading;
  }
  heap.blocks().drop_freed();
  const uint64_t stretch = monotonic_nanos() - heap.since();
  // Asked after the blocks were, so that it vouches for them.
  const bool is_followed = heap.is_following() && (!heap.has_overrun() || stretch >= kLeastStretchNanos);
  if (is_followed)
    heap.blocks().for_each_stack([&](const Stack& stack, const LiveBlocks::Total& total) {
      reading.stacks.emplace_back(stack, total);
    });
  if (is_followed && !heap.has_overrun()) {
    if (heap.take_missed_start()) {
      reading.notice = {reason::kProbesDelayed,
                        "its first blocks are missing, as its probes had to wait their turn",
                        "narrow the target"};
    }
    return reading;
  }
  reading.notice = {
      reason::kHeapNotFollowed,
      fmt::format("following every malloc and free took more than {:g}% of the container's CPU time, so {}",
                  context_.options.budget_of_each_type() * 100,
                  is_followed ? fmt::format("only the blocks of the last {} s are shown", stretch / kSecond)
                              : "no blocks are shown"),
      "use the type growth, or raise the chart value agent.allocBudget or --alloc-budget"};
  return reading;
}

}  // namespace podprof::agent
