#include "node-agent/samplers/task_waits/task_wait_sampler.h"

#include <random>

#include "bpf/target_records.h"
#include "common/base/file.h"
#include "common/reasons/capture.h"
#include "node-agent/samplers/task_waits/task_reader.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

constexpr uint64_t kTickNanos = 40 * kMillisecond;
// After a round, the sampler rests this many times as long as the round took.
constexpr uint64_t kRestFactor = 200;

bool has_tasks(const Process& process) {
  return process.go_threads() != nullptr || (process.runtime && process.runtime->has_tasks());
}

// Each round looks at some of each program's tasks. One that is parked stands for the time since the last
// round.
class TaskWaitSampler final : public Sampler {
 public:
  explicit TaskWaitSampler(SamplerContext context) : context_(std::move(context)) {}

  void before_targets_change() override { look_at_all(); }
  void follow_targets() override { next_search_ = 0; }

  void follow_processes(const absl::flat_hash_set<pid_t>& changed) override {
    for (const pid_t pid : changed) {
      const Process* process = context_.processes.find(pid);
      const auto known = programs_.find(pid);
      if (known == programs_.end()) {
        if (process != nullptr && has_tasks(*process)) next_search_ = 0;
      } else if (process == nullptr || !known->second.reader->suits(*process)) {
        programs_.erase(known);
        next_search_ = 0;
      }
    }
  }

  [[nodiscard]] uint64_t tick_nanos() const override { return kTickNanos; }

  void tick(uint64_t now) override {
    if (now >= next_search_) search(now);
    if (now < next_round_) return;
    const uint64_t cpu_before = thread_cpu_nanos();
    look_at_all();
    // The first round also finds the runtime's tables, and says little of the next.
    const uint64_t rest = next_round_ == 0 ? 0 : (thread_cpu_nanos() - cpu_before) * kRestFactor;
    next_round_ = now + std::max(rest, kTickNanos / 2);
  }

  void end_window() override {
    search(monotonic_nanos());
    look_at_all();
    if (has_seen_others_ && !has_seen_tasks_)
      note("no target on the node is a Go, Java or Python program: use off-cpu");
    has_seen_others_ = has_seen_tasks_ = false;
  }

 private:
  struct Program {
    TargetProcess target;
    std::unique_ptr<TaskReader> reader;
    uint64_t last_look = monotonic_nanos();
  };

  void note(const std::string& message) const {
    context_.recordings.current.quality.notices.try_emplace(reason::kTasksNotRead, message);
  }

  void search(uint64_t now) {
    next_search_ = now + 5 * kSecond;
    std::map<pid_t, Program> known = std::exchange(programs_, {});
    for (const auto& [pid, target] : context_.targets.members()) {
      if ((target & IN_FOLLOWED_POD) != 0) continue;
      std::optional<TargetProcess> found = TargetProcess::find(context_.processes, pid, target);
      if (!found) continue;
      const bool is_readable = has_tasks(*found->process);
      (is_readable ? has_seen_tasks_ : has_seen_others_) = true;
      if (!is_readable) continue;
      Program& program = programs_[pid] = std::move(known[pid]);
      if (!program.reader || !program.reader->suits(*found->process)) {
        const CodeMapping* go = found->process->go_threads() != nullptr ? found->go_code() : nullptr;
        program = {.reader = go != nullptr ? goroutine_tasks(*found, *go) : runtime_tasks()};
      }
      program.target = *std::move(found);
    }
  }

  void look_at_all() {
    for (auto& [pid, program] : programs_) {
      program.target.process = context_.processes.find(pid);
      if (program.target.process == nullptr || !has_tasks(*program.target.process)) continue;
      const uint64_t now = monotonic_nanos();
      const Result<> outcome = program.reader->look(
          {program.target, now - program.last_look, random_(), context_.recordings.current});
      const bool is_torn = !outcome && outcome.error().kind == ErrorKind::kRetry;
      // The next look stands for this one too, unless that would be a long time.
      if (is_torn && now < program.last_look + kSecond) continue;
      program.last_look = now;
      if (is_torn) ++context_.recordings.current.quality.lost[reason::kTornRead];
      if (!outcome) note("in " + program.target.labels.executable + ", " + outcome.error().describe());
    }
  }

  SamplerContext context_;
  std::map<pid_t, Program> programs_;
  std::mt19937_64 random_{monotonic_nanos()};
  uint64_t next_search_ = 0;
  uint64_t next_round_ = 0;
  bool has_seen_others_ = false;
  bool has_seen_tasks_ = false;
};

void configure(capture_bpf& /*bpf*/, const CaptureOptions& /*options*/) {}

Result<std::unique_ptr<Sampler>> start(const SamplerContext& context) {
  return std::make_unique<TaskWaitSampler>(context);
}

}  // namespace

SamplerKind task_wait_sampler() {
  return {profile::ProfileType::kTaskWaits, {}, 2 * kMebibyte, configure, start};
}

}  // namespace podprof::agent
