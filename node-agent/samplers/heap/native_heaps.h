#pragma once

#include "node-agent/samplers/heap/followed_heap.h"
#include "node-agent/samplers/sampler.h"

namespace podprof::agent {

// Follows the blocks that each target takes from malloc and its kin, for as long as its container's budget
// pays for a probe on every call. For one thread at a time.
class NativeHeaps {
 public:
  static void configure(capture_bpf& bpf);
  // Fails if the agent may not set probes.
  static Result<std::unique_ptr<NativeHeaps>> start(const SamplerContext& context);
  NativeHeaps(SamplerContext context, std::unique_ptr<ProbeSwitch> probes, const HeapKit& kit);

  void follow(const absl::flat_hash_set<pid_t>& changed);
  void add_sample(const sample_record& sample, const Stack& stack);
  void tick(uint64_t now);
  void end_window();

  struct Reading {
    bool has_allocator = false;
    std::vector<std::pair<Stack, LiveBlocks::Total>> stacks;
    std::optional<Error> notice;  // what it lacks
  };
  Reading read(pid_t pid);

 private:
  struct Container {
    ProbeBudget budget;
    uint64_t measured_at = 0;
    uint64_t served_at = 0;
    std::vector<FollowedHeap*> heaps;
  };
  struct Followed {
    std::unique_ptr<FollowedHeap> heap;
    Container* container = nullptr;
    uint64_t known_since = 0;  // tells one program of a process from the next
  };

  void follow(pid_t pid);
  void stop_following(pid_t pid);
  void keep_to_budget(Container& container, uint64_t now);
  void bound_blocks();

  SamplerContext context_;
  std::unique_ptr<ProbeSwitch> probes_;
  HeapKit kit_;
  HeapAllocatorFinder finder_;
  std::vector<uint32_t> free_slots_ = std::vector<uint32_t>(ProbeSwitch::kSlots);
  std::map<std::string, Container> containers_;  // by cgroup
  std::map<pid_t, Followed> followed_;
  std::map<pid_t, Error> left_out_;
  size_t added_blocks_ = 0;  // since the freed ones were last dropped
  uint64_t next_tick_ = 0;
};

}  // namespace podprof::agent
