#include "common/base/file.h"
#include "common/reasons/capture.h"
#include "node-agent/processes/live_memory.h"
#include "node-agent/samplers/goroutines/goroutine_stack.h"
#include "node-agent/samplers/task_waits/go_span.h"
#include "node-agent/samplers/task_waits/task_reader.h"

namespace podprof::agent {
namespace {

constexpr uint64_t kStackBytesOfLook = kMebibyte;

class GoroutineTasks final : public TaskReader {
 public:
  GoroutineTasks(const TargetProcess& target, const CodeMapping& code)
      : binary_(code.binary), memory_(target.tid), go_{binary_->elf(), *binary_->go(), code.bias(), memory_} {
    if (std::optional<GoroutineLayout> layout = find_goroutine_layout(go_))
      reader_.emplace(go_, *std::move(layout));
  }

  // One that has only just started may not have made its list yet, and gets another reader.
  [[nodiscard]] bool suits(const Process& process) const override {
    return reader_ && process.go_threads() == &*binary_->go_threads();
  }

  Result<> look(const Look& look) override {
    if (!reader_) {
      return Error{reason::kTasksNotRead,
                   "the goroutines were not read, as the runtime is not as in Go 1.18 to 1.26",
                   "report this with its `go version`"};
    }
    const uint64_t stride = (reader_->places().value_or(0) / kTasksOfLook) + 1;
    const auto weight = static_cast<int64_t>(look.nanos * stride);
    reader_->read(look.target.process->space, {look.random % stride, stride, kStackBytesOfLook},
                  [&](const SeenGoroutine& goroutine) {
                    if (!goroutine.is_parked) return;
                    Stack stack = stack_of_goroutine(look.target, go_, goroutine);
                    if (goroutine.labels != 0)
                      stack.thread.span =
                          read_go_span(memory_, goroutine.labels, binary_->go_threads()->labels_are_slice);
                    look.recording.add(look.recording.count_taken(profile::ProfileType::kTaskWaits, stack),
                                       {weight});
                  });
    return {};
  }

 private:
  std::shared_ptr<Binary> binary_;
  LiveMemory memory_;
  GoProcess go_;
  std::optional<GoroutineReader> reader_;
};

}  // namespace

std::unique_ptr<TaskReader> goroutine_tasks(const TargetProcess& target, const CodeMapping& code) {
  return std::make_unique<GoroutineTasks>(target, code);
}

}  // namespace podprof::agent
