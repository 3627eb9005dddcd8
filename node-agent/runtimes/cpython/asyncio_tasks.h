#pragma once

#include "node-agent/runtimes/cpython/code_names.h"
#include "node-agent/runtimes/recent_memory.h"

namespace podprof::agent::cpython {

// Finds asyncio's tasks in the list that each thread has of them, and follows each one's chain of awaits.
class AsyncioTasks {
 public:
  AsyncioTasks(Memory& memory, const Build& build, CodeNames& names)
      : memory_(memory), build_(build), names_(names) {}

  Result<std::vector<ParkedTask>> parked(const TaskSearch& search);

 private:
  // As the module _asyncio publishes them, in a section of its file.
  struct Offsets {
    uint64_t task_bytes, task_name, task_awaited_by, task_is_task, task_awaited_by_is_set, task_coroutine,
        task_node;
    uint64_t interpreter_bytes, interpreter_tasks;
    uint64_t thread_bytes, thread_loop, thread_running_task, thread_tasks;
  };
  enum class Type : uint8_t { kOther, kCoroutine, kWrapper, kFuture };

  Result<std::vector<uint64_t>> list(const Offsets& at);
  std::optional<ParkedTask> read(uint64_t task, const Offsets& at);
  uint64_t awaited_by(uint64_t frame);
  Type type_of(uint64_t object);
  uint64_t word(uint64_t address) { return recent_.read_word(address).value_or(0); }

  Memory& memory_;
  const Build& build_;
  CodeNames& names_;
  RecentMemory recent_{memory_};
  std::optional<Offsets> offsets_;
  absl::flat_hash_map<uint64_t, Type> types_;
};

}  // namespace podprof::agent::cpython
