#pragma once

#include <memory>

#include "node-agent/capture/record_router.h"
#include "node-agent/targets/found_containers.h"

namespace podprof::agent {

// What takes a capture's samples in the kernel: BPF programs, or perf events alone. For one thread at a time.
class SampleSource {
 public:
  virtual ~SampleSource() = default;

  // As the status shows it.
  [[nodiscard]] virtual const char* name() const = 0;
  // None for perf events, which serve `cpu` only.
  virtual Programs* programs() = 0;
  virtual memory::Claim& claim() = 0;
  virtual TargetTest& target_test() = 0;
  virtual std::shared_ptr<CodeSource> kernel_code() = 0;
  // Those that have run in followed pods, by target. Perf events follow none.
  [[nodiscard]] virtual std::map<uint32_t, FoundContainer> found_containers() const { return {}; }

  // Returns a descriptor that turns readable when records should not wait for the next tick.
  virtual Result<int> open(RecordRouter& router) = 0;
  virtual Result<> follow_cpus(const std::set<int>& /*online*/) { return {}; }
  // Comes before a window's last records are consumed.
  virtual void before_cut() {}
  // Hands the router the records until that moment, and perhaps a few later ones.
  virtual void consume_until(uint64_t time) = 0;
  // The process has changed. None means that it is gone.
  virtual void follow_process(pid_t pid, const Process* process, profile::Quality& quality) = 0;
  // The losses, costs and notices since the last call.
  virtual void add_counters(profile::Quality& quality) = 0;
};

Result<std::unique_ptr<SampleSource>> bpf_source(const CaptureOptions& options, memory::Allowance& allowance);
// `why` goes into a notice.
Result<std::unique_ptr<SampleSource>> perf_source(const CaptureOptions& options, memory::Allowance& allowance,
                                                  std::string why);

}  // namespace podprof::agent
