#pragma once

#include "node-agent/samplers/alloc/probed_process.h"
#include "node-agent/samplers/heap/heap_functions.h"
#include "node-agent/samplers/heap/live_blocks.h"

namespace podprof::agent {

// What the heap's probes of one capture have in common.
struct HeapKit {
  ProbeKit calls;
  int return_program_fd = -1;
  BpfMap<probe_key, heap_site> sites;
  BpfMap<probe_key, sampled_block> blocks;
};

void remove_inherited_probes(const ProbeKit& kit, const std::vector<HeapAllocator>& allocators);

// One process's probes, and the blocks that they have seen it allocate and not free. Whenever the probes go
// out, a free could be missed, so all blocks are forgotten. For one thread at a time.
class FollowedHeap {
 public:
  FollowedHeap(const HeapKit& kit, pid_t pid, uint32_t slot, std::vector<HeapAllocator> allocators);
  FollowedHeap(const FollowedHeap&) = delete;
  FollowedHeap& operator=(const FollowedHeap&) = delete;
  ~FollowedHeap();

  // Adds what has happened since the last call, and takes note of an overrun.
  void measure(ProbeBudget::Usage& usage);
  // Keeps the probes in, or puts them in if they have rested for long enough, and then returns true.
  bool allow(uint64_t allowance_nanos, uint64_t now);
  void add_sample(const sample_record& sample, const Stack& stack);

  // Whether every free since `since` has been seen, until this very moment.
  [[nodiscard]] bool is_following() const;
  // Whether its first probes are still to be set.
  [[nodiscard]] bool is_waiting() const { return since_ == 0; }
  // Whether it ran while they waited their turn. True once.
  bool take_missed_start() { return std::exchange(has_missed_start_, false); }
  [[nodiscard]] uint64_t since() const { return since_; }
  [[nodiscard]] bool has_overrun() const { return overruns_ > 0; }
  [[nodiscard]] const std::optional<Error>& refusal() const { return refusal_; }
  [[nodiscard]] const std::vector<HeapAllocator>& allocators() const { return allocators_; }
  [[nodiscard]] uint32_t slot() const { return slot_; }
  LiveBlocks& blocks() { return blocks_; }

 private:
  Result<WantedProbes> prepare(const HeapAllocator& allocator, bool for_returns);
  void check_setting();
  void take_out();

  const HeapKit& kit_;
  pid_t pid_;
  uint32_t slot_;
  std::vector<HeapAllocator> allocators_;
  LiveBlocks blocks_;
  probe_counts counts_;  // at the last measure
  uint64_t cpu_nanos_;
  ProbeSetter::Setting setting_;
  bool is_delayed_ = false;
  bool has_missed_start_ = false;
  bool is_probing_ = false;
  uint64_t since_ = 0;
  uint64_t rests_until_ = 0;
  int overruns_ = 0;
  std::optional<Error> refusal_;
};

}  // namespace podprof::agent
