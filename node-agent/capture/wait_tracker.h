#pragma once

#include <absl/container/flat_hash_set.h>

#include "node-agent/capture/stack_reader.h"
#include "node-agent/capture/wait_ledger.h"

namespace podprof::agent {

// The agent's half of off-cpu: feeds the ledger, and fetches what no context switch has reported.
class WaitTracker {
 public:
  WaitTracker(const Programs& programs, StackReader& stacks, Recording& recording)
      : programs_(programs), stacks_(stacks), ledger_(recording) {}

  void add_stack(const sample_record& sample, const Stack& stack);
  void add(const wait_record& record);

  // Whether a busy thread has gone into a long wait of which no stack was taken.
  bool wants_survey(uint64_t now);
  // Finds waiting threads, reads missing stacks, and books all time up to now. `drain` empties the ring.
  void survey(const std::function<void()>& drain);
  // Call after a survey.
  void end_window();

 private:
  const Programs& programs_;
  StackReader& stacks_;
  WaitLedger ledger_;
  absl::flat_hash_set<uint32_t> sampled_threads_;  // those that have lately waited with no stack taken
  absl::flat_hash_set<uint32_t> ended_in_survey_;
  absl::flat_hash_set<uint32_t> gone_;
  bool surveying_ = false;
  uint64_t next_check_ = 0;
};

}  // namespace podprof::agent
