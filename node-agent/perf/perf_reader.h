#pragma once

#include <mutex>
#include <thread>

#include "node-agent/kernel/perf_ring.h"
#include "node-agent/perf/perf_sample.h"
#include "node-agent/perf/task_test.h"

namespace podprof::agent {

// A timer on each CPU has the kernel copy the registers and the stack of whatever runs. The rings are locked
// memory and hold few samples, so a thread empties them at once. It keeps the targets' samples, and reads
// no other's stack. Thread-safe.
class PerfReader final : public TargetTest {
 public:
  struct Batch {
    std::vector<PerfSample> samples;
    uint64_t lost = 0;
    uint64_t cpu_nanos = 0;  // of the thread
  };

  explicit PerfReader(uint64_t period_nanos);
  PerfReader(const PerfReader&) = delete;
  PerfReader& operator=(const PerfReader&) = delete;
  ~PerfReader() override;

  // What each ring should hold. They get less where the agent may not lock so much.
  [[nodiscard]] static size_t wanted_ring_bytes(int frequency, size_t cpus);
  Result<> open(const std::set<int>& online, size_t ring_bytes);
  Result<> follow_cpus(const std::set<int>& online);
  // How much of a stack is copied.
  [[nodiscard]] uint32_t stack_bytes() const;

  bool add(uint32_t id, const LocatedTarget& located) override;
  void remove(uint32_t id, const LocatedTarget& located) override;

  // It turns readable when samples pile up, and at a process's first, whose files may not last.
  [[nodiscard]] int wake_fd() const { return wake_.get(); }
  // All since the last call.
  Batch take();
  // The kernel reports a ring's losses only with its next record. This causes one where a report is due.
  void ask_for_losses();

 private:
  // The kernel says how many records a ring had no room for, and not whose. These tell the targets' share.
  struct RecentSamples {
    double all = 0;
    double targets = 0;
  };

  [[nodiscard]] Result<PerfRing> open_ring(int cpu) const;
  void run(const std::stop_token& stop);
  void read_rings();
  void handle(Bytes record, int cpu);
  bool keep_if_target(Bytes record, int cpu);

  const uint64_t period_nanos_;
  const UniqueFd epoll_;
  const UniqueFd stop_;
  const UniqueFd wake_;
  size_t ring_bytes_ = 0;  // fixed by `open`

  std::mutex mutex_;
  std::map<int, PerfRing> rings_;
  std::map<int, RecentSamples> recent_;  // by CPU
  std::set<int> overflowed_;             // CPUs whose report is due
  TaskTest tasks_;
  Batch batch_;
  size_t batch_bytes_ = 0;

  std::jthread thread_;
};

}  // namespace podprof::agent
