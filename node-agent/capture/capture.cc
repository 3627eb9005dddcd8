#include "node-agent/capture/capture.h"

#include <bpf/libbpf.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "common/base/clock.h"
#include "node-agent/capture/allocation_probes.h"
#include "node-agent/capture/cpu_events.h"
#include "node-agent/capture/kernel_check.h"
#include "node-agent/capture/memory_guard.h"
#include "node-agent/capture/reader_briefing.h"
#include "node-agent/capture/stack_reader.h"
#include "node-agent/capture/target_set.h"
#include "node-agent/capture/wait_tracker.h"
#include "node-agent/capture/window_builder.h"
#include "node-agent/memory/turn.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

using profile::ProfileType;

// A wake-up with cold caches costs as much as several samples, so the ring is drained seldom.
constexpr int kDrainMilliseconds = 500;
// A long wait with no stack has to be caught while it lasts.
constexpr int kWaitDrainMilliseconds = 200;
// But a program that has just started is watched closely while its loader maps the libraries.
constexpr int kStartingDrainMilliseconds = 5;
constexpr uint64_t kStartingNanos = 20 * kMillisecond;
constexpr uint64_t kTidyNanos = 1000 * kMillisecond;

// About 1% slower than asked. An exact 50 Hz keeps step with 100 ms CPU quotas and with timers,
// and would see the same moment of every cycle.
uint64_t sampling_period(int frequency) { return 1'010'300'000 / frequency; }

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

// There is one for each CPU, and before Linux 6.6 for each probe.
void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// The loop's thread handles records. Callers take turns with it under the mutex, but name a window outside
// it.
class Engine final : public Capture {
 public:
  Engine(const CaptureOptions& options, std::shared_ptr<Programs> programs)
      : options_(options),
        programs_(std::move(programs)),
        events_(options.types.contains(ProfileType::kCpu) ? programs_->cpu_tick_fd : -1,
                sampling_period(options.frequency), epoll_.get()),
        binaries_(options.use_debuginfod),
        processes_(binaries_, [this](std::deque<ProcessEvent>& events) { events_.read_events(events); }),
        targets_(*programs_, options.cgroup_root),
        stacks_(programs_, processes_),
        guard_(programs_->claim, [this] {
          processes_.drop_caches();
          binaries_.drop_caches();
        }) {}

  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() override {
    stopping_ = true;
    eventfd_write(stop_.get(), 1);
    if (loop_.joinable()) loop_.join();
  }

  Result<> begin() {
    ring_.reset(ring_buffer__new(programs_->ring_fd, on_record, this, nullptr));
    epoll_event interest{.events = EPOLLIN | EPOLLET};
    if (!ring_ || epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, programs_->ring_fd, &interest) != 0 ||
        epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, stop_.get(), &interest) != 0) {
      return system_error("cannot read the ring buffer", errno);
    }
    PODPROF_TRY(events_.open_online_cpus());
    if (options_.types.contains(ProfileType::kOffCpu)) waits_.emplace(*programs_, stacks_, recording_);
    if (options_.types.contains(ProfileType::kAlloc)) {
      Result<ProbeCosts> costs = measure_probe_costs(*programs_);
      if (costs) allocations_.emplace(*programs_, recording_, *costs, options_.alloc_budget);
      if (!costs && options_.types.size() == 1) return costs.error();
      if (!costs) alloc_refusal_ = costs.error();  // the other types still run
    }
    loop_ = std::thread(&Engine::run, this);
    return {};
  }

  std::vector<std::optional<Error>> set_targets(const std::vector<Target>& targets) override {
    const std::lock_guard lock(mutex_);
    const uint64_t cpu_before = thread_cpu_nanos();
    uint64_t now = 0;
    bool changed = false;
    std::vector<std::optional<Error>> errors = targets_.replace(targets, [&](const std::set<pid_t>& pids) {
      adopt(pids);
      changed = true;
      now = monotonic_nanos();
    });
    if (changed) {
      survey_waits();
      survey_waits();  // for the threads that have passed from one target to another
    }
    if (window_start_ == 0 && std::ranges::count(errors, false, &std::optional<Error>::has_value) > 0)
      window_start_ = now;
    recording_.quality.agent_cpu_nanos += thread_cpu_nanos() - cpu_before;
    return errors;
  }

  Window cut() override {
    std::unique_lock lock(mutex_);
    const uint64_t cpu_before = thread_cpu_nanos();
    drain();
    recover_from_lost_events();
    survey_waits();
    const uint64_t now = monotonic_nanos();
    if (waits_) waits_->end_window();
    if (allocations_) allocations_->end_window(now);
    add_counters();
    const WindowFacts facts{
        .types = options_.types,
        .period_nanos = static_cast<int64_t>(sampling_period(options_.frequency)),
        .start_nanos = static_cast<int64_t>(window_start_ == 0 ? now : std::exchange(window_start_, now)),
        .end_nanos = static_cast<int64_t>(now),
        .wall_clock_offset_nanos = wall_clock_offset(),
        .target_labels = targets_.take_labels()};
    binaries_.trim();
    Recording recording = std::exchange(recording_, {});
    const ptrdiff_t claimed = guard_.end_window();
    planned_cut_ = UINT64_MAX;
    for (const auto& [tick, stack] : std::exchange(past_planned_cut_, {})) add_tick(tick, stack);
    lock.unlock();

    Window window = name(std::move(recording), facts, claimed);
    window.profile.quality->agent_cpu_nanos += thread_cpu_nanos() - cpu_before;
    return window;
  }

  void plan_cut(std::chrono::system_clock::time_point moment) override {
    const std::lock_guard lock(mutex_);
    planned_cut_ = monotonic_nanos() + (moment - std::chrono::system_clock::now()).count();
  }

 private:
  struct Tick {
    uint64_t time = 0;
    uint64_t weight = 0;
    uint32_t cpu = 0;
  };

  [[nodiscard]] Window name(Recording recording, const WindowFacts& facts, ptrdiff_t claimed) const {
    // Nobody should have to wait for another's downloads.
    const auto turn = options_.use_debuginfod ? std::unique_lock<std::timed_mutex>() : memory::take_turn();
    programs_->claim.add(-claimed);  // from now on it shows in the process's size
    const uint64_t refusals = memory::naming_refusals();
    Window window = build_window(std::move(recording), facts);
    if (memory::naming_refusals() > refusals) note_memory_short(*window.profile.quality);
    malloc_trim(0);  // naming is the peak, and is over until the next window
    return window;
  }

  void run() {
    uint64_t cpu_before = 0;
    const int interval = allocations_ ? AllocationProbes::kTickMilliseconds
                         : waits_     ? kWaitDrainMilliseconds
                                      : kDrainMilliseconds;
    for (int timeout = interval; !stopping_;) {
      std::array<epoll_event, 64> woken;
      epoll_wait(epoll_.get(), woken.data(), woken.size(), timeout);
      const std::lock_guard lock(mutex_);
      const uint64_t now = monotonic_nanos();
      if (now > next_tidy_) {
        tidy(now);
      } else {
        drain();
      }
      recover_from_lost_events();
      if (waits_ && waits_->wants_survey(now)) survey_waits();
      if (allocations_) allocations_->keep_to_budget(monotonic_nanos());
      timeout = now < last_exec_ + kStartingNanos ? kStartingDrainMilliseconds : interval;
      const uint64_t cpu = thread_cpu_nanos();
      recording_.quality.agent_cpu_nanos += cpu - std::exchange(cpu_before, cpu);
    }
  }

  // Handles all that has happened until now.
  void drain() {
    drain_until_ = monotonic_nanos();
    ring_buffer__consume(ring_.get());
    programs_->settings().wake_sent = 0;
    processes_.advance_to(drain_until_);
    follow_processes();
    guard_.check(recording_, drain_until_);
  }

  void survey_waits() {
    if (waits_) waits_->survey([this] { drain(); });
  }

  // Forgets the processes that are no longer targets, and reads the others' mappings before their first
  // sample.
  void adopt(const std::set<pid_t>& pids) {
    drain();
    std::vector<pid_t> others = processes_.pids();
    std::erase_if(others, [&](pid_t pid) { return pids.contains(pid); });
    processes_.forget(others);
    for (const pid_t pid : pids) processes_.target(pid, pid);
    follow_processes();
  }

  // The table has forgotten every process, and with them went their probes.
  void recover_from_lost_events() {
    if (!processes_.take_events_lost()) return;
    recording_.quality.notices["ProcessEventsLost"] =
        "processes started faster than the agent could follow, so stacks of short-lived ones may be cut: "
        "give the agent more CPU";
    adopt(targets_.processes());
  }

  void tidy(uint64_t now) {
    next_tidy_ = now + kTidyNanos;
    std::vector<pid_t> ended = processes_.find_ended(now);
    drain();
    // The drain may have shown that a pid has a new owner, or that a bystander is a target after all.
    std::erase_if(ended, [still = processes_.find_ended(now)](pid_t pid) {
      return !std::ranges::binary_search(still, pid);
    });
    processes_.forget(ended);
    if (const Result<> opened = events_.open_online_cpus(); !opened)
      recording_.quality.notices[opened.error().reason] = opened.error().describe();
  }

  // Tells BPF what it has to know about processes that have changed.
  void follow_processes() {
    const absl::flat_hash_set<pid_t> changed = processes_.take_changed();
    const std::set<pid_t> probed =
        allocations_ ? targets_.without_filtered_forks({changed.begin(), changed.end()}) : std::set<pid_t>();
    for (const pid_t pid : changed) {
      const Process* process = processes_.find(pid);
      if (allocations_)
        allocations_->follow(pid, process != nullptr && process->is_target && probed.contains(pid)
                                      ? &process->space
                                      : nullptr);
      if (process == nullptr && programs_->settings().has_trees != 0 && !process_exists(pid))
        programs_->target_trees.erase(pid);
    }
    absl::flat_hash_set<pid_t> to_brief = stacks_.take_managed();
    to_brief.insert(changed.begin(), changed.end());
    for (const pid_t pid : to_brief) brief_readers(*programs_, pid, processes_.find(pid), recording_.quality);
  }

  static int on_record(void* engine, void* data, size_t size) {
    return static_cast<Engine*>(engine)->handle({static_cast<const char*>(data), size});
  }

  // A negative result ends the drain, which producers could otherwise keep going for ever.
  int handle(Bytes record) {
    const auto kind = read_at<uint32_t>(record, 0);
    uint64_t time = 0;
    if (kind == RECORD_STACK_PAGE) {
      const auto page = read_at<stack_page>(record, 0);
      stacks_.add_page(page, slice(record, sizeof(page), page.size));
    } else if (kind == RECORD_RUNTIME_NOTE) {
      const auto header = read_at<stack_page>(record, 0);
      stacks_.add_note(header, slice(record, sizeof(header), header.size));
    } else if (kind == RECORD_EXEC) {
      const auto exec = read_at<exec_record>(record, 0);
      processes_.advance_to(last_exec_ = time = exec.time);
      processes_.target(exec.pid, exec.pid).in_exec = false;
    } else if (kind == RECORD_WAIT || kind == RECORD_THREAD_END) {
      const auto wait = read_at<wait_record>(record, 0);
      waits_->add(wait);
      time = wait.time;
    } else {
      sample_record sample;
      record.copy(reinterpret_cast<char*>(&sample), sizeof(sample));
      handle_sample(sample);
      time = sample.time;
    }
    return time > drain_until_ ? -1 : 0;
  }

  void handle_sample(const sample_record& sample) {
    const Stack& stack = stacks_.read(sample);
    if (sample.kind == RECORD_WAIT_STACK) waits_->add_stack(sample, stack);
    if (sample.kind == RECORD_ALLOCATION) allocations_->add(sample, stack, stacks_.user_frames());
    if (sample.kind != RECORD_CPU_SAMPLE) return;
    const Tick tick{sample.time, sample.weight, sample.cpu};
    if (tick.time < planned_cut_) {
      add_tick(tick, stack);
    } else {
      past_planned_cut_.emplace_back(tick, stack);
    }
  }

  void add_tick(const Tick& sample, const Stack& stack) {
    const uint32_t index = recording_.count_taken(stack, THREAD_RUNNING);
    recording_.add(index, kSamples, sample.weight);
    recording_.add(index, kCpuNanos, sample.weight * sampling_period(options_.frequency));
    recording_.add_event(
        {.time_nanos = static_cast<int64_t>(sample.time), .sample = index, .cpu = sample.cpu});
  }

  void add_counters() {
    profile::Quality& quality = recording_.quality;
    const auto increase = [&](counter which) {
      const uint64_t total = programs_->count(which);
      return total - std::exchange(counted_[which], total);
    };
    for (const auto& [which, cause] :
         {std::pair(COUNT_RING_FULL, "RingFull"), std::pair(COUNT_THREAD_TABLE_FULL, "TooManyThreads"),
          std::pair(COUNT_PROCESS_TABLE_FULL, "TooManyProcesses"),
          std::pair(COUNT_PROBE_PREEMPTED, "ProbePreempted")}) {
      if (const uint64_t lost = increase(which)) quality.lost[cause] += lost;
    }
    if (alloc_refusal_) quality.notices[alloc_refusal_->reason] = alloc_refusal_->describe();
    quality.bpf_cpu_nanos += increase(COUNT_BPF_NANOS);
    if (increase(COUNT_THINNED) > 0) {
      quality.notices["SampledLess"] =
          "the agent fell behind, so it took fewer samples and weighted them more: lower the frequency or "
          "give the agent more CPU";
    }
  }

  const CaptureOptions options_;
  const std::shared_ptr<Programs> programs_;
  const UniqueFd epoll_{epoll_create1(EPOLL_CLOEXEC)};
  const UniqueFd stop_{eventfd(0, EFD_CLOEXEC)};
  std::unique_ptr<ring_buffer, decltype(&ring_buffer__free)> ring_{nullptr, ring_buffer__free};

  std::mutex mutex_;
  CpuEvents events_;
  BinaryCache binaries_;
  ProcessTable processes_;
  TargetSet targets_;
  StackReader stacks_;
  Recording recording_;
  MemoryGuard guard_;
  std::optional<WaitTracker> waits_;
  std::optional<AllocationProbes> allocations_;
  std::optional<Error> alloc_refusal_;
  std::array<uint64_t, COUNTERS> counted_{};
  uint64_t window_start_ = 0;
  uint64_t planned_cut_ = UINT64_MAX;
  std::vector<std::pair<Tick, Stack>> past_planned_cut_;
  uint64_t drain_until_ = 0;
  uint64_t last_exec_ = 0;
  uint64_t next_tidy_ = 0;

  std::atomic<bool> stopping_ = false;
  std::thread loop_;
};

}  // namespace

Result<std::unique_ptr<Capture>> Capture::start(const CaptureOptions& options) {
  if (options.types.empty() || options.frequency < 1 || options.frequency > 1000) {
    return bad_input("a capture needs a profile type and a frequency from 1 to 1000");
  }
  PODPROF_TRY(check_this_machine(options.allow_unsafe_kernel));
  allow_many_descriptors();
  PODPROF_ASSIGN(std::shared_ptr<Programs> programs, Programs::load(options));
  auto engine = std::make_unique<Engine>(options, std::move(programs));
  PODPROF_TRY(engine->begin());
  return std::unique_ptr<Capture>(std::move(engine));
}

}  // namespace podprof::agent
