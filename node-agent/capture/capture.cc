#include "node-agent/capture/capture.h"

#include <malloc.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "bpf/target_records.h"
#include "common/base/fair_mutex.h"
#include "common/reasons/capture.h"
#include "node-agent/capture/node_resources.h"
#include "node-agent/capture/sample_source.h"
#include "node-agent/kernel/perf_event.h"
#include "node-agent/processes/proc_source.h"
#include "node-agent/recording/file_releaser.h"
#include "node-agent/recording/memory_guard.h"
#include "node-agent/recording/window_builder.h"
#include "node-agent/samplers/cpu/cpu_sampler.h"
#include "node-agent/samplers/samplers.h"
#include "node-agent/samplers/target_process.h"
#include "node-agent/targets/node_finder.h"

namespace podprof::agent {
namespace {

// A program that has just started is watched closely while its loader maps the libraries.
constexpr uint64_t kStartingTickNanos = 5 * kMillisecond;
constexpr uint64_t kStartingNanos = 20 * kMillisecond;
// A little under the slowest tick, so that none is missed.
constexpr uint64_t kCleanUpNanos = 400 * kMillisecond;
constexpr uint64_t kCpuCheckNanos = 2 * kSecond;
constexpr uint64_t kLevelsNanos = 10 * kSecond;
// Past what users may ask for, so that one CPU can stand for many in a test.
constexpr int kMaxFrequency = 10'000;

// Preemption between the two readings would move a whole window, so the closest of a few pairs counts.
int64_t wall_clock_offset() {
  std::pair<uint64_t, int64_t> closest{UINT64_MAX, 0};
  for (int attempt = 0; attempt < 3; ++attempt) {
    const uint64_t before = monotonic_nanos();
    const int64_t wall = std::chrono::system_clock::now().time_since_epoch().count();
    closest = std::min(closest, {monotonic_nanos() - before, wall - static_cast<int64_t>(before)});
  }
  return closest.second;
}

// There is one for each CPU and each binary, and before Linux 6.6 for each probe.
void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// The loop's thread handles records. Callers take turns with it under the mutex, but name a window outside
// it.
class LiveCapture final : public Capture {
 public:
  LiveCapture(NodeResources& node, const CaptureOptions& options, std::unique_ptr<SampleSource> samples)
      : options_(options),
        samples_(std::move(samples)),
        // Nobody should have to wait for another's downloads.
        turns_(options.use_debuginfod ? nullptr : &node.memory),
        events_(node.process_reports, epoll_.get()),
        binaries_({.use_debuginfod = options.use_debuginfod,
                   .has_room = std::bind_front(&memory::Claim::has_room_to_name, &samples_->claim())},
                  node.unwind_rules),
        source_(binaries_, std::bind_front(&ProcessEventReader::read, &events_)),
        processes_(source_, binaries_, node.memory),
        finder_(options.cgroup_root),
        targets_(finder_, samples_->target_test()),
        stacks_(samples_->programs(), samples_->kernel_code(), processes_, binaries_,
                std::bind_front(&LiveCapture::tenant_of, this)),
        recordings_{Recording(options.window_scale), Recording(options.window_scale)},
        guard_(samples_->claim(),
               [this] {
                 processes_.drop_caches();
                 binaries_.drop_caches();
               }),
        releaser_(turns_),
        router_(processes_, stacks_) {}

  LiveCapture(const LiveCapture&) = delete;
  LiveCapture& operator=(const LiveCapture&) = delete;
  ~LiveCapture() override {
    stopping_ = true;
    eventfd_write(stop_.get(), 1);
    if (loop_.joinable()) loop_.join();
  }

  Result<> begin(const std::vector<SamplerKind>& kinds) {
    // These come first, as the samples' buffers may take all the memory that the agent may lock.
    PODPROF_ASSIGN(const std::set<int> online, online_cpus());
    PODPROF_TRY(events_.follow_cpus(online));
    PODPROF_ASSIGN(const int wake_fd, samples_->open(router_));
    epoll_event interest{.events = EPOLLIN | EPOLLET};
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, wake_fd, &interest) != 0 ||
        epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, stop_.get(), &interest) != 0) {
      return system_error("cannot watch the ring buffer", errno);
    }
    for (const SamplerKind& kind : kinds) {
      // A type that cannot run leaves the others running.
      if (Result<std::unique_ptr<Sampler>> sampler = start_sampler(kind)) {
        router_.add(*samplers_.emplace_back(*std::move(sampler)), kind.records);
      } else if (options_.awaited_refusals.contains(sampler.error().reason)) {
        return sampler.error();
      } else {
        refusals_.push_back(sampler.error());
      }
    }
    PODPROF_TRY(follow_cpus());
    if (samplers_.empty()) return refusals_.front();
    loop_ = std::thread(&LiveCapture::run, this);
    return {};
  }

  std::vector<std::optional<Error>> set_targets(const std::vector<Target>& targets) override {
    const std::lock_guard lock(mutex_);
    const uint64_t cpu_before = thread_cpu_nanos();
    if (reads_levels()) read_levels(targets_.members_outside(targets));
    for (const auto& sampler : samplers_) sampler->before_targets_change();
    std::optional<uint64_t> changed_at;
    std::vector<std::optional<Error>> errors = targets_.replace(targets, [&](const std::set<pid_t>& pids) {
      adopt(pids);
      changed_at = monotonic_nanos();
    });
    if (changed_at) {
      // An idle runtime has vital signs too, and no sample to tell whose it is.
      if (!processes_.with_runtimes().empty()) {
        for (const auto& [pid, target] : targets_.members()) {
          if (Process* process = processes_.find(pid)) process->target = target;
        }
      }
      for (const auto& sampler : samplers_) sampler->follow_targets();
    }
    for (size_t i = 0; window_start_ == 0 && i < targets.size(); ++i) {
      // A followed pod may have nothing to run for minutes.
      if (!errors[i] && !std::holds_alternative<PodCgroup>(targets[i].scope))
        window_start_ = changed_at.value_or(0);
    }
    quality().agent_cpu_nanos += thread_cpu_nanos() - cpu_before;
    return errors;
  }

  Window cut(const LabelContainers& label) override {
    std::unique_lock lock(mutex_);
    const uint64_t cpu_before = thread_cpu_nanos();
    if (reads_levels()) read_levels(targets_.members());
    levels_read_.clear();
    samples_->before_cut();
    drain();
    recover_from_lost_events();
    for (const auto& sampler : samplers_) sampler->end_window();
    const uint64_t now = monotonic_nanos();
    add_counters();
    WindowFacts facts{.types = options_.types,
                      .period_nanos = sampling_period(options_.frequency),
                      .start_nanos = static_cast<int64_t>(window_start_ == 0 ? now : window_start_),
                      .end_nanos = static_cast<int64_t>(now),
                      .wall_clock_offset_nanos = wall_clock_offset(),
                      .target_labels = targets_.take_labels()};
    const uint64_t earliest_start = std::exchange(last_cut_, window_start_ = now);
    Recording recording =
        std::exchange(recordings_.current, std::exchange(recordings_.next, Recording(options_.window_scale)));
    recordings_.planned_cut = UINT64_MAX;
    fullness_ = recordings_.current.fullness();
    const ptrdiff_t claimed = guard_.end_window();
    being_named_ = &recording;
    lock.unlock();

    if (label) label_found_containers(recording, samples_->found_containers(), label, earliest_start, facts);
    Window window = name(recording, facts, claimed);
    lock.lock();
    being_named_ = nullptr;
    lock.unlock();
    recording = Recording();
    malloc_trim(0);  // naming is the peak, and is over until the next window
    window.profile.quality->agent_cpu_nanos += thread_cpu_nanos() - cpu_before;
    return window;
  }

  void plan_cut(std::chrono::system_clock::time_point moment) override {
    const std::lock_guard lock(mutex_);
    recordings_.planned_cut = monotonic_nanos() + (moment - std::chrono::system_clock::now()).count();
  }

  double fullness() override { return fullness_; }

  HeapsByLabels read_heaps() override {
    const std::lock_guard lock(mutex_);
    HeapsByLabels heaps;
    for (Process* process : processes_.with_runtimes()) {
      if (!process->runtime->has_heap_signs()) continue;
      const Labels* labels = targets_.labels_of(process->target);
      Runtime* runtime = labels != nullptr ? process->runtime->get() : nullptr;
      if (const std::optional<HeapSigns> signs = runtime != nullptr ? runtime->read_heap() : std::nullopt)
        heaps[*labels] += *signs;
    }
    return heaps;
  }

  [[nodiscard]] std::string sampler() const override { return samples_->name(); }

 private:
  profile::Quality& quality() { return recordings_.current.quality; }

  [[nodiscard]] std::string tenant_of(uint32_t target) const {
    if (!options_.tenant.empty()) return options_.tenant;
    const Labels* labels = targets_.labels_of(target);
    const bool is_pod = labels != nullptr && labels->contains("k8s.namespace.name");
    return is_pod ? labels->at("k8s.namespace.name") : std::string();
  }

  Result<std::unique_ptr<Sampler>> start_sampler(const SamplerKind& kind) {
    if (Programs* programs = samples_->programs())
      return kind.start(
          {options_, *programs, targets_, processes_, stacks_, recordings_, [this] { drain(); }});
    if (kind.type == profile::ProfileType::kCpu) return cpu_sample_counter(recordings_, options_.frequency);
    return Error{reason::kTypeNeedsBpf, "the perf sampler gives no other type than cpu",
                 "leave the others out, or profile on a node where BPF is used"};
  }

  [[nodiscard]] Window name(Recording& recording, const WindowFacts& facts, ptrdiff_t claimed) const {
    const auto turn = turns_ != nullptr ? turns_->take_turn() : std::unique_lock<std::timed_mutex>();
    memory::Claim& claim = samples_->claim();
    claim.add(-claimed);  // from now on it shows in the process's size
    Window window = build_window(recording, facts);
    if (claim.take_refusal()) note_memory_short(*window.profile.quality, claim.allowance());
    return window;
  }

  void run() {
    uint64_t interval = UINT64_MAX;
    for (const auto& sampler : samplers_) interval = std::min(interval, sampler->tick_nanos());
    uint64_t cpu_before = 0;
    for (uint64_t timeout = interval; !stopping_;) {
      std::array<epoll_event, 64> woken;
      epoll_wait(epoll_.get(), woken.data(), woken.size(), static_cast<int>(timeout / kMillisecond));
      const std::lock_guard lock(mutex_);
      const uint64_t now = monotonic_nanos();
      catch_up(now);
      recover_from_lost_events();
      for (const auto& sampler : samplers_) sampler->tick(monotonic_nanos());
      fullness_ = recordings_.current.fullness();
      timeout = now < router_.last_exec() + kStartingNanos ? kStartingTickNanos : interval;
      const uint64_t cpu = thread_cpu_nanos();
      quality().agent_cpu_nanos += cpu - std::exchange(cpu_before, cpu);
    }
  }

  void catch_up(uint64_t now) { now > next_clean_up_ ? clean_up(now) : drain(); }

  // Handles all that has happened until now.
  void drain() {
    const uint64_t now = monotonic_nanos();
    samples_->consume_until(now);
    processes_.advance_to(now);
    follow_processes();
    guard_.check(recordings_.current, now);
  }

  [[nodiscard]] bool reads_levels() const { return std::ranges::any_of(samplers_, &Sampler::reads_levels); }

  // Those that have waited longest come first, in case the time runs out.
  void read_levels(const std::map<pid_t, uint32_t>& members) {
    const uint64_t deadline = monotonic_nanos() + kLevelsNanos;
    std::vector<std::pair<pid_t, uint32_t>> in_order(members.lower_bound(first_unread_), members.end());
    in_order.insert(in_order.end(), members.begin(), members.lower_bound(first_unread_));
    for (const auto& [pid, target] : in_order) {
      if ((target & IN_FOLLOWED_POD) != 0 || !levels_read_.insert(pid).second) continue;
      if (monotonic_nanos() > deadline) {
        first_unread_ = pid;
        quality().notices[reason::kLevelsNotRead] =
            "reading the processes' memory took over 10 s, so some are left for the next window: narrow the "
            "target";
        return;
      }
      catch_up(monotonic_nanos());  // readings take a while, and the ring fills meanwhile
      const std::optional<TargetProcess> process = TargetProcess::find(processes_, pid, target);
      if (!process) continue;
      for (const auto& sampler : samplers_) sampler->read_level(*process);
    }
  }

  void adopt(const std::set<pid_t>& pids) {
    drain();
    processes_.keep_only(pids);
    follow_processes();
  }

  // The table has forgotten every process, and with them went their probes.
  void recover_from_lost_events() {
    if (!processes_.take_events_lost()) return;
    quality().notices[reason::kProcessEventsLost] =
        "processes started faster than the agent could follow, so stacks of short-lived ones may be cut: "
        "give the agent more CPU";
    adopt(targets_.processes());
  }

  // Drains, and lets go of the processes and files that have gone.
  void clean_up(uint64_t now) {
    next_clean_up_ = now + kCleanUpNanos;
    binaries_.check_files();
    {
      const ProcessTable::Gone gone = processes_.find_gone();
      drain();
      processes_.drop(gone);
    }
    follow_processes();
    for (std::shared_ptr<FileCode>& code : binaries_.take_unused()) release(std::move(code));
    releaser_.start();
    if (now < next_cpu_check_) return;
    next_cpu_check_ = now + kCpuCheckNanos;
    if (const Result<> followed = follow_cpus(); !followed)
      quality().notices[followed.error().reason] = followed.error().describe();
  }

  void release(std::shared_ptr<FileCode> code) {
    if (code->names()->remove_source(code)) return;
    std::vector<uint64_t> addresses;
    for (const Recording* recording : {being_named_, &recordings_.current, &recordings_.next}) {
      if (recording == nullptr) continue;
      const auto source = recording->sources.find(code->names().get());
      if (source == recording->sources.end()) continue;
      for (const auto& [address, index] : source->second.frames) addresses.push_back(address);
    }
    releaser_.add(std::move(code), std::move(addresses));
  }

  Result<> follow_cpus() {
    PODPROF_ASSIGN(const std::set<int> online, online_cpus());
    PODPROF_TRY(events_.follow_cpus(online));
    PODPROF_TRY(samples_->follow_cpus(online));
    for (const auto& sampler : samplers_) {
      PODPROF_TRY(sampler->follow_cpus(online));
    }
    return {};
  }

  // Tells the samplers and BPF what they have to know about processes that have changed.
  void follow_processes() {
    absl::flat_hash_set<pid_t> changed = processes_.take_changed();
    for (const auto& sampler : samplers_) sampler->follow_processes(changed);
    changed.merge(stacks_.take_managed());
    for (const pid_t pid : changed) samples_->follow_process(pid, processes_.find(pid), quality());
  }

  void add_counters() {
    samples_->add_counters(quality());
    for (const Error& refusal : refusals_) quality().notices[refusal.reason] = refusal.describe();
    quality().agent_cpu_nanos += releaser_.take_cpu_nanos() + router_.take_cpu_nanos();
  }

  const CaptureOptions options_;
  const std::unique_ptr<SampleSource> samples_;
  memory::Allowance* const turns_;  // null if naming takes none
  const UniqueFd epoll_{epoll_create1(EPOLL_CLOEXEC)};
  const UniqueFd stop_{eventfd(0, EFD_CLOEXEC)};

  FairMutex mutex_;  // a drain that has fallen behind would otherwise keep the window from ending
  std::atomic<double> fullness_ = 0;
  ProcessEventReader events_;
  BinaryCache binaries_;
  ProcSource source_;
  ProcessTable processes_;
  NodeFinder finder_;
  TargetSet targets_;
  StackReader stacks_;
  Recordings recordings_;
  Recording* being_named_ = nullptr;  // its `sources` stay as they are meanwhile
  MemoryGuard guard_;
  FileReleaser releaser_;
  std::vector<std::unique_ptr<Sampler>> samplers_;
  std::vector<Error> refusals_;  // of the types that do not run
  RecordRouter router_;
  std::set<pid_t> levels_read_;  // in this window
  pid_t first_unread_ = 0;
  uint64_t window_start_ = 0;
  uint64_t last_cut_ = 0;
  uint64_t next_clean_up_ = 0;
  uint64_t next_cpu_check_ = 0;

  std::atomic<bool> stopping_ = false;
  std::thread loop_;
};

Result<std::unique_ptr<Capture>> start_with(Result<std::unique_ptr<SampleSource>> source, NodeResources& node,
                                            const CaptureOptions& options) {
  if (!source) return source.error();
  auto capture = std::make_unique<LiveCapture>(node, options, *std::move(source));
  PODPROF_TRY(capture->begin(sampler_kinds(options.types)));
  return std::unique_ptr<Capture>(std::move(capture));
}

bool is_about_bpf(const Error& error) {
  return std::ranges::count(std::array{reason::kKernelTooOld, reason::kBtfMissing, reason::kBpfRefused,
                                       reason::kBpfLoadFailed, reason::kSeccompRestricted,
                                       reason::kKernelLockedDown, reason::kCapabilitiesMissing},
                            error.reason) > 0;
}

// BPF can do more, so a right that would allow it is worth waiting for.
Result<std::unique_ptr<Capture>> start_capture(NodeResources& node, const CaptureOptions& options) {
  if (options.sampler == "perf")
    return start_with(perf_source(options, node.memory, "that sampler was asked for"), node, options);
  Result<std::unique_ptr<SampleSource>> bpf = bpf_source(options, node.memory);
  if (bpf || options.sampler == "bpf" || !options.types.contains(profile::ProfileType::kCpu) ||
      !is_about_bpf(bpf.error()) || options.awaited_refusals.contains(bpf.error().reason))
    return start_with(std::move(bpf), node, options);
  Error obstacle = bpf.error();
  obstacle.message.resize(
      std::min(obstacle.message.find('\n'), obstacle.message.size()));  // the verifier's log
  const std::string why = "BPF cannot be used, as " + obstacle.describe();
  Result<std::unique_ptr<Capture>> capture =
      start_with(perf_source(options, node.memory, why), node, options);
  if (!capture && capture.error().reason != obstacle.reason) capture.error().remedy += "; " + why;
  return capture;
}

}  // namespace

Result<std::unique_ptr<Capture>> Capture::start(NodeResources& node, const CaptureOptions& options) {
  if (options.types.empty() || options.frequency < 1 || options.frequency > kMaxFrequency)
    return bad_input("a capture needs a profile type and a frequency from 1 to 1000");
  allow_many_descriptors();
  Result<std::unique_ptr<Capture>> capture = start_capture(node, options);
  if (!capture && options.awaited_refusals.contains(capture.error().reason))
    capture.error().kind = ErrorKind::kWait;
  return capture;
}

}  // namespace podprof::agent
