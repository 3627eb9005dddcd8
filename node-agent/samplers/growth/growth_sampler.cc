#include "node-agent/samplers/growth/growth_sampler.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "bpf/growth_records.h"
#include "common/base/file.h"
#include "common/reasons/capture.h"
#include "node-agent/kernel/perf_event.h"
#include "node-agent/kernel/skeleton.h"
#include "node-agent/samplers/growth/resident_pages.h"
#include "node-agent/samplers/target_process.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

constexpr auto kType = profile::ProfileType::kGrowth;
constexpr uint32_t kMaxProcesses = 4096;
constexpr uint32_t kMaxSampledPages = 32768;
// Every program takes some memory as it starts. Of those that come and go, only the large ones matter.
constexpr int64_t kLeastRiseOfEnded = 16 * kMebibyte;
// A rise of more than so many times the sampled pages came about in other ways, as with MAP_POPULATE.
constexpr double kMostScale = 2;

class GrowthSampler final : public Sampler {
 public:
  explicit GrowthSampler(const SamplerContext& context)
      : recording_(context.recordings.current),
        program_fd_(bpf_program__fd(context.programs.skeleton().progs.on_page_fault)),
        resident_(context.programs.skeleton().maps.resident_memory),
        sampled_pages_(context.programs.skeleton().maps.sampled_pages) {}

  Result<> follow_cpus(const std::set<int>& online) override {
    return follow_online_cpus(events_, online, std::bind_front(&GrowthSampler::open_event, this));
  }

  void add_sample(const sample_record& sample, const Stack& stack) override {
    const auto pid = static_cast<pid_t>(sample.who.pid);
    Growing& growing = growing_[pid];
    const std::optional<resident_memory> resident = resident_.get(pid);
    if (resident && resident->since != growing.since) {  // it is new, or runs another program
      drop_pages(pid, growing, [](const Page& /*page*/) { return true; });
      growing = {.since = resident->since, .counted_bytes = resident->pages_at_first * getpagesize()};
    }
    // Small pages that lay where a huge one lies now were given back.
    if (sample.state != 0) {
      drop_pages(pid, growing,
                 [&](const Page& page) { return page.address - sample.detail < sample.weight; });
    }
    growing.labels = stack.thread;
    growing.pages.push_back({sample.detail, sample.time, static_cast<int64_t>(sample.weight),
                             recording_.sample_of(kType, stack), stack.cut_by});
    if (++page_count_ > kMaxSampledPages / 2) thin_out();
  }

  // Most pages that are given back go soon, and of a process that has ended nothing can be asked.
  void tick(uint64_t now) override {
    if (now < next_check_) return;
    next_check_ = now + kSecond;
    for (auto& [pid, growing] : growing_) {
      if (!growing.pages.empty() && growing.pages.back().time > growing.checked_until)
        drop_released(pid, live_thread(pid), growing);
    }
  }

  [[nodiscard]] bool reads_levels() const override { return true; }

  void read_level(const TargetProcess& target) override {
    const auto found = growing_.find(target.pid);
    const std::optional<int64_t> bytes =
        found == growing_.end() ? std::nullopt : ResidentPages(target.tid).bytes();
    if (!bytes) return;
    found->second.checked_until = 0;
    drop_released(target.pid, target.tid, found->second);
    settle(target.pid, found->second, *bytes);
    found->second.is_settled = true;
  }

  void end_window() override {
    for (auto entry = growing_.begin(); entry != growing_.end();) {
      auto& [pid, growing] = *entry;
      const bool has_ended = !std::exchange(growing.is_settled, false) && !is_live_thread(live_thread(pid));
      if (const auto last = has_ended ? resident_.get(pid) : std::nullopt) {
        drop_pages(pid, growing, [&](const Page& page) { return has_faulted_again(pid, page); });
        const int64_t bytes = last->pages * getpagesize();
        if (bytes - growing.counted_bytes >= kLeastRiseOfEnded) settle(pid, growing, bytes);
        resident_.erase(pid);
      }
      // Their samples are this recording's.
      drop_pages(pid, growing, [](const Page& /*page*/) { return true; });
      entry = has_ended ? growing_.erase(entry) : std::next(entry);
    }
  }

 private:
  struct Page {
    uint64_t address = 0;
    uint64_t time = 0;
    int64_t bytes = 0;  // that it stands for
    uint32_t sample = 0;
    const char* cut_by = nullptr;
  };
  struct Growing {
    uint64_t since = 0;
    int64_t counted_bytes = 0;  // the most that it has held at the end of a window, or else at first
    ThreadLabels labels;
    std::vector<Page> pages;
    uint64_t checked_until = 0;
    bool is_settled = false;  // in this window
  };

  [[nodiscard]] Result<UniqueFd> open_event(int cpu) const {
    PODPROF_ASSIGN(
        UniqueFd event,
        open_cpu_event({.config = PERF_COUNT_SW_PAGE_FAULTS_MIN, .sample_period = 1, .disabled = 1}, cpu));
    if (ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, program_fd_) != 0 ||
        ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0) != 0)
      return system_error("cannot set up a perf event", errno);
    return event;
  }

  [[nodiscard]] bool has_faulted_again(pid_t pid, const Page& page) const {
    return sampled_pages_.get({page.address, static_cast<uint64_t>(pid)}) != page.time;
  }

  template <typename Test>
  void drop_pages(pid_t pid, Growing& growing, Test should_go) {
    page_count_ -= std::erase_if(growing.pages, [&](const Page& page) {
      if (!should_go(page)) return false;
      if (!has_faulted_again(pid, page)) sampled_pages_.erase({page.address, static_cast<uint64_t>(pid)});
      return true;
    });
  }

  // In this order, or a page that is given back and taken again between the two questions would stay.
  void drop_released(pid_t pid, pid_t tid, Growing& growing) {
    const ResidentPages resident(tid);
    drop_pages(pid, growing, [&](const Page& page) {
      return page.time > growing.checked_until &&
             (!resident.holds(page.address).value_or(true) || has_faulted_again(pid, page));
    });
    growing.checked_until = growing.pages.empty() ? monotonic_nanos() : growing.pages.back().time;
  }

  // Keeps every second page at random, at twice the weight.
  void thin_out() {
    for (auto& [pid, growing] : growing_) {
      drop_pages(pid, growing, [&](const Page& /*page*/) { return std::bernoulli_distribution()(random_); });
      for (Page& page : growing.pages) page.bytes *= 2;
    }
  }

  // Only a rise past the earlier windows counts, so memory that comes and goes never adds up.
  void settle(pid_t pid, Growing& growing, int64_t bytes) {
    const int64_t rise = bytes - std::exchange(growing.counted_bytes, std::max(growing.counted_bytes, bytes));
    double sampled = 0;
    for (const Page& page : growing.pages) sampled += static_cast<double>(page.bytes);
    if (rise > 0) {
      const bool explains_all = sampled * kMostScale >= static_cast<double>(rise);
      const double scale = explains_all ? static_cast<double>(rise) / sampled : 1;
      for (const Page& page : growing.pages) add(page, std::llround(static_cast<double>(page.bytes) * scale));
      if (!explains_all) add_unexplained(growing, rise - std::llround(sampled), sampled);
    }
    drop_pages(pid, growing, [](const Page& /*page*/) { return true; });
  }

  void add(const Page& page, int64_t bytes) {
    recording_.add(page.sample, {bytes});
    ++recording_.samples[page.sample].stacks_taken;
    if (page.cut_by != nullptr) ++recording_.quality.by_type["growth"].incomplete[page.cut_by];
  }

  // It counts as so many cut stacks as make the quality true by bytes.
  void add_unexplained(const Growing& growing, int64_t bytes, double sampled_bytes) {
    const double usual = growing.pages.empty() ? static_cast<double>(kMebibyte)
                                               : sampled_bytes / static_cast<double>(growing.pages.size());
    const auto count = static_cast<uint64_t>(std::ceil(static_cast<double>(bytes) / usual));
    const ThreadLabels& last = growing.labels;
    const Stack stack{.thread = {.target = last.target,
                                 .inner_pid = last.inner_pid,
                                 .executable = last.executable,
                                 .runtime = last.runtime,
                                 .service = last.service},
                      .frames = {Frame::of(Placeholder::kUnknown)},
                      .cut_by = reason::kStackNotTaken};
    recording_.add(recording_.count_several(kType, stack, count), {bytes});
  }

  Recording& recording_;
  int program_fd_;
  BpfMap<pid_t, resident_memory> resident_;
  BpfMap<sampled_page_key, uint64_t> sampled_pages_;
  std::map<int, UniqueFd> events_;
  std::map<pid_t, Growing> growing_;
  size_t page_count_ = 0;
  uint64_t next_check_ = 0;
  std::minstd_rand random_{static_cast<uint32_t>(monotonic_nanos())};
};

void configure(capture_bpf& bpf, const CaptureOptions& /*options*/) {
  bpf_program__set_autoload(bpf.progs.on_page_fault, true);
  bpf_map__set_max_entries(bpf.maps.resident_memory, kMaxProcesses);
  bpf_map__set_max_entries(bpf.maps.sampled_pages, kMaxSampledPages);
}

Result<std::unique_ptr<Sampler>> start(const SamplerContext& context) {
  const BpfMap<uint32_t, growth_settings> settings(context.programs.skeleton().maps.growth_settings);
  settings.put(0, {static_cast<uint32_t>(context.options.frequency), static_cast<uint32_t>(getpagesize())});
  return std::make_unique<GrowthSampler>(context);
}

}  // namespace

SamplerKind growth_sampler() { return {kType, {RECORD_PAGE_FAULT}, 4 * kMebibyte, configure, start}; }

}  // namespace podprof::agent
