#pragma once

#include "common/base/error.h"
#include "node-agent/recording/recording.h"
#include "node-agent/samplers/target_process.h"

namespace podprof::agent {

// Looks at the tasks of one process. For one thread at a time.
class TaskReader {
 public:
  // Of more tasks a look takes only some, and each counts for more.
  static constexpr uint64_t kTasksOfLook = 64;

  struct Look {
    const TargetProcess& target;
    uint64_t nanos;  // since the last, which each parked task stands for
    uint64_t random;
    Recording& recording;
  };

  virtual ~TaskReader() = default;
  // False once the process runs another program.
  [[nodiscard]] virtual bool suits(const Process& process) const = 0;
  // After an error of the kind kRetry, the next look stands for this one's time too.
  virtual Result<> look(const Look& look) = 0;
};

std::unique_ptr<TaskReader> goroutine_tasks(const TargetProcess& target, const CodeMapping& code);
// Virtual threads, or asyncio's tasks.
std::unique_ptr<TaskReader> runtime_tasks();

}  // namespace podprof::agent
