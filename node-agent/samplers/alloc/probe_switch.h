#pragma once

#include <bpf/libbpf.h>
#include <sys/eventfd.h>

#include <array>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "bpf/alloc_records.h"
#include "common/base/error.h"
#include "common/base/unique_fd.h"
#include "common/base/unique_mapping.h"
#include "node-agent/kernel/programs.h"
#include "node-agent/samplers/alloc/probe_setter.h"

namespace podprof::agent {

// Holds each process's probes and meter, by slot. Its own thread takes the probes out as soon as BPF reports
// that they have used their allowance, so a capture that is busy or stuck never prolongs a burst.
// For one thread at a time.
class ProbeSwitch {
 public:
  static constexpr uint32_t kSlots = 256;

  static Result<std::unique_ptr<ProbeSwitch>> start(const bpf_map* meters, const bpf_map* overruns);
  ProbeSwitch() = default;
  ProbeSwitch(const ProbeSwitch&) = delete;
  ProbeSwitch& operator=(const ProbeSwitch&) = delete;
  ~ProbeSwitch();

  // These only grow, whichever process has the slot.
  [[nodiscard]] probe_counts counts(uint32_t slot) const;
  // When the probes went past their allowance, or 0.
  [[nodiscard]] uint64_t overrun_time(uint32_t slot) const;
  // Call before probes are put in.
  void renew(uint32_t slot, uint64_t allowance_nanos);
  // Raises what is left of the allowance to this.
  void extend(uint32_t slot, uint64_t allowance_nanos);

  // Call after each drain of the ring.
  void begin_round();
  // Whether probes may be put in now.
  bool is_ready() { return setter_.is_ready(); }
  // They stay until they are taken out, by the caller or after an overrun. Some may still be on their way in
  // when this returns.
  ProbeSetter::Setting put_in(uint32_t slot, std::vector<WantedProbes> wanted);
  void take_out(uint32_t slot, bool at_once = false);
  // A child has its parent's breakpoints, and would trap at them outside any budget. This soon takes them out
  // of every process that has no probes of its own.
  void remove_inherited(WantedProbes probes);
  // That of setting and closing probes, since the last call.
  uint64_t take_cpu_nanos() { return setter_.take_cpu_nanos(); }

 private:
  [[nodiscard]] allocation_meter& meter(uint32_t slot) const;
  void watch();
  void close_if_overrun(uint32_t slot);
  void close_probes(uint32_t slot, bool at_once);

  UniqueMapping meters_;
  std::unique_ptr<ring_buffer, decltype(&ring_buffer__free)> overruns_{nullptr, ring_buffer__free};
  UniqueFd stop_{eventfd(0, EFD_CLOEXEC)};
  std::mutex mutex_;
  std::map<uint32_t, std::vector<SetProbe>> probes_;
  std::array<uint64_t, kSlots> times_taken_out_{};
  std::map<const Binary*, WantedProbes> inherited_;
  uint64_t next_removal_ = 0;
  bool has_just_removed_ = false;
  ProbeSetter setter_;
  std::thread watcher_;
};

}  // namespace podprof::agent
