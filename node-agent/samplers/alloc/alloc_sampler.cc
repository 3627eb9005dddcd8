#include "node-agent/samplers/alloc/alloc_sampler.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "common/base/file.h"
#include "common/reasons/capture.h"
#include "node-agent/kernel/skeleton.h"
#include "node-agent/samplers/alloc/probed_process.h"
#include "node-agent/samplers/alloc/uprobe.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

constexpr uint32_t kMaxProbeSites = 16384;
constexpr uint64_t kTickNanos = 10 * kMillisecond;
// By then the loader has mapped the allocator, if there is one.
constexpr uint64_t kLoadingNanos = 500 * kMillisecond;
constexpr uint64_t kJoinCheckNanos = 500 * kMillisecond;
// It holds a followed pod's namespaces, and turns out to be no target.
constexpr std::string_view kSandboxProgram = "/pause";

class AllocSampler final : public Sampler {
 public:
  AllocSampler(const SamplerContext& context, std::unique_ptr<ProbeSwitch> probes, const ProbeKit& kit)
      : context_(context), recording_(context.recordings.current), probes_(std::move(probes)), kit_(kit) {
    std::iota(free_slots_.rbegin(), free_slots_.rend(), 0);
  }

  void add_sample(const sample_record& sample, const Stack& stack) override {
    const std::span<const TracedFrame> frames = context_.stacks.user_frames();
    if (const auto found = probed_.find(static_cast<pid_t>(sample.who.pid)); found != probed_.end()) {
      found->second.process->add_sample(sample, stack, frames.subspan(std::min<size_t>(1, frames.size())));
    } else {
      record_allocation(recording_, sample, stack, static_cast<double>(sample.weight));
    }
  }

  [[nodiscard]] bool is_own_cost(const sample_record& sample) const override {
    const auto pid = static_cast<pid_t>(sample.who.pid);
    const auto found = probed_.find(pid);
    const Process* process = context_.processes.find(pid);
    if (found == probed_.end() || process == nullptr) return false;
    // The kernel steps through a probed instruction in a page of this name.
    const CodeMapping* mapping = process->space.find(sample.registers[kPc]);
    return (mapping != nullptr && mapping->path == "[uprobes]") || found->second.process->is_in_probe(sample);
  }

  void follow_processes(const absl::flat_hash_set<pid_t>& changed) override {
    if (changed.empty()) return;
    const std::set<pid_t> targets = context_.targets.without_filtered_forks({changed.begin(), changed.end()});
    for (const pid_t pid : changed) follow(pid, targets.contains(pid));
    next_tick_ = 0;
    tick(monotonic_nanos());
  }

  [[nodiscard]] uint64_t tick_nanos() const override { return kTickNanos; }

  void tick(uint64_t now) override {
    if (now < next_tick_) return;
    next_tick_ = now + kTickNanos / 2;
    if (now >= next_join_check_) find_joiners(now);
    probes_->begin_round();
    give_slots();
    for (Container* container : longest_unserved_first(containers_)) keep_to_budget(*container, now);
    note_unprobed(now);
  }

  void end_window() override {
    const uint64_t now = monotonic_nanos();
    for (auto& [cgroup, container] : containers_) measure(container, now);
    for (const auto& [pid, probed] : probed_) estimate_pause(*probed.process, now);
    recording_.quality.agent_cpu_nanos += probes_->take_cpu_nanos();
    next_note_ = 0;
    note_unprobed(now);
    std::erase_if(containers_, [](const auto& entry) { return entry.second.processes.empty(); });
  }

 private:
  struct Container {
    ProbeBudget budget;
    uint64_t measured_at = 0;
    uint64_t served_at = 0;
    std::vector<ProbedProcess*> processes;
  };
  struct Probed {
    std::unique_ptr<ProbedProcess> process;
    Container* container = nullptr;
  };
  // A target process, with or without probes.
  struct Followed {
    AllocatorFinder::Found found;
    std::string program;
    uint64_t since = 0;
  };

  void follow(pid_t pid, bool is_target) {
    const Process* process = context_.processes.find(pid);
    const bool has_ended =
        process == nullptr || (process->leader_exited && !is_live_thread(live_thread(pid)));
    if (has_ended || !is_target || !process->is_target || pid == getpid()) {
      if (!has_ended && process->is_target && !probed_.empty())
        remove_inherited_probes(kit_, finder_.find(*process).allocators);
      followed_.erase(pid);
      waiting_.erase(pid);
      stop_probing(pid);
      return;
    }
    const Followed& followed = followed_[pid] = {finder_.find(*process), process->program, monotonic_nanos()};
    if (followed.found.allocators.empty()) {
      waiting_.erase(pid);
      stop_probing(pid);
    } else if (const auto probed = probed_.find(pid); probed != probed_.end()) {
      probed->second.process->set_allocators(followed.found.allocators);
    } else {
      waiting_.insert(pid);
      if (waiting_.size() > free_slots_.size()) remove_inherited_probes(kit_, followed.found.allocators);
    }
  }

  // Nothing else tells of a process that becomes a target and has no other samples.
  void find_joiners(uint64_t now) {
    next_join_check_ = now + kJoinCheckNanos;
    if (!context_.targets.can_be_joined()) return;
    for (const pid_t pid : context_.targets.processes()) {
      if (!followed_.contains(pid)) context_.processes.target(pid, pid);
    }
  }

  void give_slots() {
    while (!waiting_.empty() && !free_slots_.empty()) {
      const pid_t pid = waiting_.extract(waiting_.begin()).value();
      // Processes with one cgroup have one CPU limit.
      const std::string cgroup = read_file(fmt::format("/proc/{}/cgroup", pid)).value_or("");
      Container& container =
          containers_
              .try_emplace(cgroup,
                           Container{ProbeBudget(context_.options.budget_of_each_type()), monotonic_nanos()})
              .first->second;
      auto process = std::make_unique<ProbedProcess>(kit_, recording_, pid, free_slots_.back());
      free_slots_.pop_back();
      process->set_allocators(followed_.at(pid).found.allocators);
      container.processes.push_back(process.get());
      probed_[pid] = {std::move(process), &container};
    }
  }

  void stop_probing(pid_t pid) {
    const auto probed = probed_.extract(pid);
    if (!probed) return;
    const auto& [process, container] = probed.mapped();
    ProbeBudget::Usage last;
    process->measure(last);
    container->budget.advance(last);
    estimate_pause(*process, monotonic_nanos());
    std::erase(container->processes, process.get());
    free_slots_.push_back(process->slot());
  }

  static void measure(Container& container, uint64_t now) {
    ProbeBudget::Usage usage{.elapsed_nanos = now - std::min(now, std::exchange(container.measured_at, now))};
    for (ProbedProcess* process : container.processes) process->measure(usage);
    container.budget.advance(usage);
  }

  void keep_to_budget(Container& container, uint64_t now) {
    measure(container, now);
    const ProbeBudget& budget = container.budget;
    std::vector<ProbedProcess*>& processes = container.processes;
    // Those that have waited longest come first, and those that never had a burst before all.
    std::ranges::stable_sort(processes, {}, &ProbedProcess::burst_end);
    const size_t busy = std::ranges::count_if(processes, &ProbedProcess::is_allocating);
    const size_t bursts = std::min(budget.affordable_bursts(), processes.size());
    size_t bursts_left = bursts;
    for (ProbedProcess* process : processes) {
      const bool is_new = process->burst_end() == 0;
      if (process->is_probing()) {
        process->extend(budget.allowance(process->is_allocating() ? busy : processes.size()));
        if (budget.is_full()) process->begin_burst(now);
      } else if (is_new ? budget.has_credit() : bursts_left > 0) {
        if (!probes_->is_ready()) {
          process->delay();
          continue;
        }
        container.served_at = now;
        bursts_left -= is_new ? 0 : 1;
        estimate_pause(*process, now);
        process->put_in(budget.allowance(is_new ? processes.size() : bursts));
      }
    }
  }

  void estimate_pause(ProbedProcess& process, uint64_t now) {
    if (!process.estimate_pause(now)) return;
    if (process.is_delayed()) note_probes_delayed(recording_);
    if (process.is_delayed() || recording_.quality.notices.contains(reason::kAllocEstimated)) return;
    recording_.quality.notices[reason::kAllocEstimated] = fmt::format(
        "allocation totals are estimates: probing every call would have taken more than {:g}% of the "
        "container's CPU time, so only bursts were measured. Shares within a thread still hold; for better "
        "totals raise the chart value agent.allocBudget or --alloc-budget",
        context_.options.budget_of_each_type() * 100);
  }

  void note_unprobed(uint64_t now) {
    if (now < next_note_) return;
    next_note_ = now + kLoadingNanos / 5;
    std::map<std::string, std::string>& notices = recording_.quality.notices;
    for (const auto& [pid, followed] : followed_) {
      for (const Error& notice : followed.found.unprobed)
        notices.try_emplace(notice.reason, notice.describe());
      if (now < followed.since + kLoadingNanos || followed.program.empty() ||
          followed.program == kSandboxProgram)
        continue;
      if (waiting_.contains(pid)) {
        notices.try_emplace(
            reason::kTooManyProbedProcesses,
            fmt::format("alloc follows {} processes on a node, and left out the rest: narrow the target",
                        ProbeSwitch::kSlots));
      } else if (followed.found.allocators.empty()) {
        notices.try_emplace(reason::kAllocatorNotFound,
                            followed.program +
                                " has no symbol for malloc, so its allocations are missing: if it "
                                "is linked statically, keep its symbol table");
      }
    }
  }

  SamplerContext context_;
  Recording& recording_;
  std::unique_ptr<ProbeSwitch> probes_;
  ProbeKit kit_;
  AllocatorFinder finder_;
  std::map<pid_t, Followed> followed_;
  std::set<pid_t> waiting_;  // for a slot
  std::vector<uint32_t> free_slots_ = std::vector<uint32_t>(ProbeSwitch::kSlots);
  std::map<std::string, Container> containers_;  // by cgroup
  std::map<pid_t, Probed> probed_;
  uint64_t next_tick_ = 0;
  uint64_t next_join_check_ = 0;
  uint64_t next_note_ = 0;
};

void configure(capture_bpf& bpf, const CaptureOptions& /*options*/) {
  bpf_program__set_autoload(bpf.progs.on_allocation, true);
  if (kernel_has_uprobe_links())
    bpf_program__set_expected_attach_type(bpf.progs.on_allocation,
                                          static_cast<bpf_attach_type>(kUprobeMultiAttachType));
  bpf_map__set_max_entries(bpf.maps.probe_sites, kMaxProbeSites);
  bpf_map__set_max_entries(bpf.maps.allocation_meters, ProbeSwitch::kSlots);
}

Result<std::unique_ptr<Sampler>> start(const SamplerContext& context) {
  const capture_bpf& bpf = context.programs.skeleton();
  PODPROF_ASSIGN(std::unique_ptr<ProbeSwitch> probes,
                 ProbeSwitch::start(bpf.maps.allocation_meters, bpf.maps.overruns));
  ProbeKit kit{
      .program_fd = bpf_program__fd(bpf.progs.on_allocation),
      .as_links = bpf_program__expected_attach_type(bpf.progs.on_allocation) == kUprobeMultiAttachType,
      .sites = bpf.maps.probe_sites,
      .probes = *probes};
  // Two captures' probes on the same functions would each time the other's.
  const auto turn = context.programs.claim.allowance().take_turn();
  PODPROF_ASSIGN(kit.costs, measure_probe_costs(kit));
  return std::make_unique<AllocSampler>(context, std::move(probes), kit);
}

}  // namespace

SamplerKind alloc_sampler() {
  return {profile::ProfileType::kAlloc, {RECORD_ALLOCATION}, 8 * kMebibyte, configure, start};
}

}  // namespace podprof::agent
