#pragma once

#include <functional>
#include <memory>
#include <set>

#include "common/base/clock.h"
#include "node-agent/kernel/programs.h"
#include "node-agent/recording/recording.h"
#include "node-agent/recording/stack_reader.h"
#include "node-agent/samplers/capture_options.h"
#include "node-agent/targets/target_set.h"

namespace podprof::agent {

// The parts of a capture that its samplers work with. They outlive the samplers.
struct SamplerContext {
  const CaptureOptions& options;
  Programs& programs;
  const TargetSet& targets;
  ProcessTable& processes;
  StackReader& stacks;
  Recordings& recordings;
  std::function<void()> drain;  // hands every sampler the records that are waiting
};

struct TargetProcess;

// The agent's half of one profile type. The capture calls it from one thread at a time.
class Sampler {
 public:
  virtual ~Sampler() = default;

  // A sample of the kind that it asked for, unwound.
  virtual void add_sample(const sample_record& /*sample*/, const Stack& /*stack*/) {}
  // Any other record of its kinds.
  virtual void add_record(Bytes /*record*/) {}
  // Whether the thread of another type's sample was at work for this sampler.
  [[nodiscard]] virtual bool is_own_cost(const sample_record& /*sample*/) const { return false; }

  // Called at the start, and now and then.
  virtual Result<> follow_cpus(const std::set<int>& /*online*/) { return {}; }
  virtual void follow_targets() {}
  // These have started or ended, or their code has changed.
  virtual void follow_processes(const absl::flat_hash_set<pid_t>& /*changed*/) {}

  // The longest time between two calls of `tick`. A wake-up with cold caches costs as much as several
  // samples.
  [[nodiscard]] virtual uint64_t tick_nanos() const { return 500 * kMillisecond; }
  // Is called while those that may be about to leave are still targets.
  virtual void before_targets_change() {}
  // Follows a drain.
  virtual void tick(uint64_t /*now*/) {}
  // Whether it wants `read_level`.
  [[nodiscard]] virtual bool reads_levels() const { return false; }
  // Is called once in a window for each process that is still alive: at the window's end, or earlier if the
  // process is about to stop being a target. It must not drain.
  virtual void read_level(const TargetProcess& /*target*/) {}
  // Adds all that is outstanding to the current recording, which is about to be replaced.
  virtual void end_window() {}
};

// What a profile type's folder gives to samplers.cc.
struct SamplerKind {
  profile::ProfileType type;
  std::vector<record_kind> records;
  size_t least_ring_bytes;
  // Chooses its programs and sizes its maps, before they are loaded.
  void (*configure)(capture_bpf& bpf, const CaptureOptions& options);
  Result<std::unique_ptr<Sampler>> (*start)(const SamplerContext& context);
};

}  // namespace podprof::agent
