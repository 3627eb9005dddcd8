#pragma once

#include <absl/container/flat_hash_map.h>

#include "bpf/off_cpu_records.h"
#include "common/base/clock.h"
#include "node-agent/recording/recording.h"

namespace podprof::agent {

// Joins the stack of a wait with that which ended it. BPF sends the waker first, and then the wake.
// For one thread at a time.
class Wakers {
 public:
  explicit Wakers(Recording& recording) : recording_(recording) {}

  void add_waker(const sample_record& sample, const Stack& stack);
  // `waiter` is null if no stack of the wait is known.
  void add_wake(const wait_record& wake, const Stack* waiter);
  // Forgets the wakers whose wakes were lost.
  void end_window(uint64_t now);

 private:
  struct Waker {
    uint64_t time = 0;
    Stack stack;
  };

  Recording& recording_;
  uint64_t window_start_ = monotonic_nanos();
  absl::flat_hash_map<uint32_t, Waker> wakers_;  // by the thread that is woken
};

}  // namespace podprof::agent
