#include <algorithm>
#include <cmath>

#include "node-agent/samplers/task_waits/task_reader.h"

namespace podprof::agent {
namespace {

// These runtimes keep no reason for a wait, so it is taken from the function that waits.
struct WaitingCall {
  std::string_view file;      // part of its path
  std::string_view function;  // part of its name
  std::string_view state;
};
constexpr auto kWaitingCalls = std::to_array<WaitingCall>({
    {"java/lang/", "Thread.sleep", "sleep"},
    {"java/lang/", "Thread.join", "join"},
    {"java/lang/", "Object.wait", "condition"},
    {"java/util/concurrent/", "Lock.", "lock"},
    {"java/util/concurrent/", "Semaphore.", "lock"},
    {"java/util/concurrent/", "Queue.", "queue"},
    {"java/util/concurrent/", "Deque.", "queue"},
    {"java/util/concurrent/", "ConditionObject.await", "condition"},
    {"java/util/concurrent/", "Future.get", "join"},
    {"java/util/concurrent/", "Future.join", "join"},
    {"java/util/concurrent/", "FutureTask.get", "join"},
    {"sun/nio/ch/", "Poller.poll", "network"},
    {"", "[monitor]", "lock"},
    {"asyncio/tasks.py", "sleep", "sleep"},
    {"asyncio/taskgroups.py", "exit", "join"},
    {"asyncio/locks.py", ".acquire", "lock"},
    {"asyncio/locks.py", ".wait", "condition"},
    {"asyncio/queues.py", "", "queue"},
    {"asyncio/streams.py", "Stream", "network"},
    {"asyncio/selector_events.py", ".sock_", "network"},
    {"asyncio/base_events.py", "connect", "network"},
    {"asyncio/base_events.py", "serve_forever", "network"},
});

// The outermost call counts, as a queue waits on a lock of its own.
std::string_view state_of(const ParkedTask& task, ManagedFrames& names) {
  if (task.is_runnable) return "runnable";
  std::string_view state = "parked";
  names.name(task.frames, [&](const FrameName& frame) {
    for (const SourceLine& line : frame.lines) {
      const auto* call = std::ranges::find_if(kWaitingCalls, [&](const WaitingCall& each) {
        return line.file.find(each.file) != Bytes::npos && line.function.find(each.function) != Bytes::npos;
      });
      if (call != kWaitingCalls.end()) state = call->state;
    }
  });
  return state;
}

class RuntimeTasks final : public TaskReader {
 public:
  [[nodiscard]] bool suits(const Process& process) const override {
    return process.runtime && process.runtime->has_tasks();
  }

  Result<> look(const Look& look) override {
    if (!suits(*look.target.process)) return {};
    AttachedRuntime& attached = *look.target.process->runtime;
    attached.start_afresh_if_full();
    Runtime* runtime = attached.get();
    if (runtime == nullptr) return {};  // which has a notice of its own
    files_.clear();
    for (const CodeMapping& mapping : look.target.process->space.mappings()) {
      if (mapping.binary) files_.push_back(&mapping.binary->elf());
    }
    PODPROF_ASSIGN(const std::vector<ParkedTask> tasks,
                   runtime->parked_tasks({files_, kTasksOfLook, look.random}));
    const std::shared_ptr<ManagedFrames>& names = attached.frame_table();
    Stack stack{.thread = look.target.labels, .sources = {names}};
    for (const ParkedTask& task : tasks) {
      stack.frames.clear();
      for (const uint64_t frame : task.frames) stack.frames.push_back({names.get(), frame});
      stack.cut_by = task.cut_by;
      stack.thread.task_state = state_of(task, *names);
      look.recording.add(look.recording.count_taken(profile::ProfileType::kTaskWaits, stack),
                         {std::llround(static_cast<double>(look.nanos) * task.stands_for)});
    }
    return {};
  }

 private:
  std::vector<const ElfFile*> files_;
};

}  // namespace

std::unique_ptr<TaskReader> runtime_tasks() { return std::make_unique<RuntimeTasks>(); }

}  // namespace podprof::agent
