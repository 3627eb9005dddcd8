#pragma once

#include <atomic>
#include <mutex>

#include "node-agent/recording/stack_reader.h"

namespace podprof::agent {

// Gathers samples and unwinds them on several threads, for a node that gives more than one thread can take.
// Each process's samples stay in order, and on one thread. It is called from one thread at a time.
class UnwindPool {
 public:
  // Is called from one thread at a time. `mark` is the caller's own.
  using Sink = std::function<void(const sample_record& sample, const Stack& stack, bool mark)>;

  UnwindPool(StackReader& stacks, size_t threads, Sink sink);
  // How many threads suit a node of so many CPUs.
  static size_t threads_for(size_t cpus);

  // The process table must be at the sample's time, and must not change the process until it is finished.
  void add(const sample_record& sample, bool mark);
  void finish(pid_t pid);
  void finish_all();
  // That of the other threads, since the last call.
  uint64_t take_cpu_nanos() { return cpu_nanos_.exchange(0); }

 private:
  struct Waiting {
    sample_record sample;
    StackReader::Pages pages;
    bool mark;
  };
  struct Queue {
    Process* process = nullptr;
    std::vector<Waiting> samples;
  };

  void unwind(Queue& queue, StackReader& reader);

  StackReader& stacks_;
  std::vector<StackReader> readers_;
  Sink sink_;
  std::mutex sink_mutex_;
  absl::flat_hash_map<pid_t, Queue> queues_;
  size_t bytes_ = 0;  // that were added since all were last finished
  std::atomic<uint64_t> cpu_nanos_ = 0;
};

}  // namespace podprof::agent
