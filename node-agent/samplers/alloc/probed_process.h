#pragma once

#include <set>

#include "node-agent/recording/recording.h"
#include "node-agent/samplers/alloc/allocators.h"
#include "node-agent/samplers/alloc/burst.h"
#include "node-agent/samplers/alloc/probe_budget.h"
#include "node-agent/samplers/alloc/probe_switch.h"

namespace podprof::agent {

// What the probes of one capture have in common.
struct ProbeKit {
  int program_fd = -1;
  bool as_links = false;
  BpfMap<probe_key, probe_site> sites;
  ProbeSwitch& probes;
  ProbeCosts costs;

  [[nodiscard]] WantedProbes wanted(const std::shared_ptr<Binary>& binary, pid_t pid) const {
    return {.program_fd = program_fd, .as_link = as_links, .binary = binary, .pid = pid};
  }
  template <typename Site>
  void remove_inherited(const std::shared_ptr<Binary>& binary, const std::vector<Site>& in_binary) const {
    WantedProbes inherited = wanted(binary, 0);
    for (const Site& site : in_binary) {
      if (const auto offset = binary->elf().file_offset_of(site.probe.address))
        inherited.offsets.push_back(*offset);
    }
    probes.remove_inherited(std::move(inherited));
  }
};

// One process's probes: puts them in, records what they see, and estimates what they miss while they are
// out. For one thread at a time.
class ProbedProcess {
 public:
  ProbedProcess(const ProbeKit& kit, Recording& recording, pid_t pid, uint32_t slot);
  ProbedProcess(const ProbedProcess&) = delete;
  ProbedProcess& operator=(const ProbedProcess&) = delete;
  ~ProbedProcess();

  void set_allocators(std::vector<Allocator> allocators);
  // `callers` are the sample's user frames but for the leaf.
  void add_sample(const sample_record& sample, const Stack& stack, std::span<const TracedFrame> callers);
  [[nodiscard]] bool is_in_probe(const sample_record& sample) const;

  // Adds what has happened since the last call.
  void measure(ProbeBudget::Usage& usage);
  // Call when the switch is ready, and `delay` when it is not.
  void put_in(uint64_t allowance_nanos);
  void delay();
  void extend(uint64_t allowance_nanos) const { kit_.probes.extend(slot_, allowance_nanos); }
  // What came before is no guide to what a pause would miss.
  void begin_burst(uint64_t now);
  // Records the estimate for the pause so far. False if there was none.
  bool estimate_pause(uint64_t now);

  [[nodiscard]] uint32_t slot() const { return slot_; }
  [[nodiscard]] bool is_probing() const { return is_probing_; }
  [[nodiscard]] bool is_allocating() const { return is_allocating_; }
  // Whether it has been without probes from the start, because they had to wait their turn.
  [[nodiscard]] bool is_delayed() const { return is_delayed_; }
  // When its last burst ended, or 0.
  [[nodiscard]] uint64_t burst_end() const { return burst_end_; }

 private:
  struct Allocation {
    Stack stack;
    double objects = 0;
    double bytes = 0;
  };

  void attach(const std::vector<Allocator>& allocators);
  void check_setting();
  void forget_sites(const Allocator& allocator) const;

  const ProbeKit& kit_;
  Recording& recording_;
  pid_t pid_;
  uint32_t slot_;
  std::vector<Allocator> allocators_;
  std::set<uint64_t> refused_;  // the biases of allocators that cannot be probed
  ProbeSetter::Setting setting_;
  std::vector<uint64_t> being_set_;  // the biases of its allocators
  bool is_delayed_ = false;
  bool is_probing_ = false;
  bool is_allocating_ = false;
  probe_counts counts_;  // at the last measure
  uint64_t cpu_nanos_;

  uint64_t probing_since_ = 0;
  uint64_t burst_start_ = 0;
  uint64_t burst_end_ = 0;
  probe_counts before_burst_;
  std::vector<Allocation> burst_;
  std::set<uint32_t> burst_threads_;
  uint64_t pause_start_;  // of the part that is not yet estimated
  uint64_t pause_cpu_nanos_ = 0;
};

void remove_inherited_probes(const ProbeKit& kit, const std::vector<Allocator>& allocators);
void note_probes_delayed(Recording& recording);
// For a sample of a process that is no longer followed, too.
void record_allocation(Recording& recording, const sample_record& sample, const Stack& stack, double objects);

}  // namespace podprof::agent
