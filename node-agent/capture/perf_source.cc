#include "common/reasons/capture.h"
#include "node-agent/capture/sample_source.h"
#include "node-agent/kernel/kernel_check.h"
#include "node-agent/kernel/no_room.h"
#include "node-agent/perf/kallsyms.h"
#include "node-agent/perf/perf_reader.h"
#include "node-agent/samplers/cpu/cpu_sampler.h"

namespace podprof::agent {
namespace {

class PerfSource final : public SampleSource {
 public:
  PerfSource(int frequency, memory::Allowance& allowance, std::string why)
      : frequency_(frequency), why_(std::move(why)), claim_(allowance), reader_(sampling_period(frequency)) {}

  [[nodiscard]] const char* name() const override { return "perf"; }
  Programs* programs() override { return nullptr; }
  memory::Claim& claim() override { return claim_; }
  TargetTest& target_test() override { return reader_; }
  std::shared_ptr<CodeSource> kernel_code() override { return std::make_shared<Kallsyms>(); }

  Result<int> open(RecordRouter& router) override {
    router_ = &router;
    PODPROF_ASSIGN(const std::set<int> online, online_cpus());
    const size_t ring_bytes = PerfReader::wanted_ring_bytes(frequency_, online.size());
    const size_t needed = ring_bytes * online.size();
    const auto turn = claim_.allowance().take_turn();
    if (const memory::Usage usage = claim_.allowance().measure(); needed > usage.room_for_captures())
      return no_room(usage, needed);
    claim_.add(static_cast<ptrdiff_t>(needed));
    PODPROF_TRY(reader_.open(online, ring_bytes));
    return reader_.wake_fd();
  }

  Result<> follow_cpus(const std::set<int>& online) override { return reader_.follow_cpus(online); }

  void before_cut() override { reader_.ask_for_losses(); }

  void consume_until(uint64_t /*time*/) override {
    const PerfReader::Batch batch = reader_.take();
    for (const PerfSample& sample : batch.samples)
      router_->route_perf_sample(sample.record, sample.stack, sample.linked_callers);
    lost_ += batch.lost;
    cpu_nanos_ += batch.cpu_nanos;
  }

  void follow_process(pid_t /*pid*/, const Process* process, profile::Quality& quality) override {
    if (process == nullptr || !process->runtime) return;
    process->runtime->start_afresh_if_full();
    if (const std::optional<Error> notice = process->runtime->notice())
      quality.notices.try_emplace(notice->reason, notice->describe());
  }

  void add_counters(profile::Quality& quality) override {
    if (lost_ > 0) quality.lost[reason::kRingFull] += std::exchange(lost_, 0);
    quality.agent_cpu_nanos += std::exchange(cpu_nanos_, 0);
    quality.notices[reason::kSampledWithoutBpf] = fmt::format(
        "perf events took the samples, so there are no frames of Python, PHP or Ruby, no spans and no "
        "process titles, and stacks are cut after {} KiB; {}",
        reader_.stack_bytes() >> 10, why_);
  }

 private:
  const int frequency_;
  const std::string why_;
  memory::Claim claim_;
  PerfReader reader_;
  RecordRouter* router_ = nullptr;
  uint64_t lost_ = 0;
  uint64_t cpu_nanos_ = 0;
};

}  // namespace

Result<std::unique_ptr<SampleSource>> perf_source(const CaptureOptions& options, memory::Allowance& allowance,
                                                  std::string why) {
  PODPROF_TRY(check_this_machine(options.allow_unsafe_kernel, Mechanism::kPerf));
  return std::make_unique<PerfSource>(options.frequency, allowance, std::move(why));
}

}  // namespace podprof::agent
