#pragma once

#include <array>
#include <memory>
#include <vector>

#include "node-agent/recording/unwind_pool.h"
#include "node-agent/samplers/sampler.h"

namespace podprof::agent {

// Reads the ring buffer, unwinds its samples, and gives each record to the sampler that asked for its kind.
// For one thread at a time.
class RecordRouter {
 public:
  RecordRouter(ProcessTable& processes, StackReader& stacks);
  RecordRouter(const RecordRouter&) = delete;
  RecordRouter& operator=(const RecordRouter&) = delete;

  Result<> open(int ring_fd);
  void add(Sampler& sampler, const std::vector<record_kind>& kinds);
  // It stops after the first record that is later than `time`, as producers could keep it going for ever.
  void consume_until(uint64_t time);
  // For a CPU sample that came by no ring buffer.
  void route_perf_sample(const sample_record& sample, Bytes stack, std::span<const uint64_t> linked_callers) {
    by_kind_.at(RECORD_CPU_SAMPLE)->add_sample(sample, stacks_.read(sample, stack, linked_callers));
  }
  // When a target last called exec.
  [[nodiscard]] uint64_t last_exec() const { return last_exec_; }
  // That of the threads which it has started, since the last call.
  uint64_t take_cpu_nanos() { return pool_.take_cpu_nanos(); }

 private:
  void route(const record_header& header, Bytes record);
  void route_sample(Sampler& owner, Bytes record);

  ProcessTable& processes_;
  StackReader& stacks_;
  UnwindPool pool_;
  std::unique_ptr<ring_buffer, decltype(&ring_buffer__free)> ring_{nullptr, ring_buffer__free};
  std::vector<Sampler*> samplers_;
  std::array<Sampler*, RECORD_KINDS> by_kind_{};
  uint64_t until_ = 0;
  uint64_t last_exec_ = 0;
  uint64_t pool_from_ = 0;  // the time from which the drain under way uses the pool
};

}  // namespace podprof::agent
