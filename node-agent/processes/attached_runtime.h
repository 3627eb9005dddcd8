#pragma once

#include "node-agent/processes/address_space.h"
#include "node-agent/processes/live_memory.h"
#include "node-agent/runtimes/runtime.h"

namespace podprof::agent {

// A process's managed runtime, with all that it refers to.
class AttachedRuntime {
 public:
  // `mapping` is of a binary that holds a runtime, and `tid` is a live thread of the process.
  AttachedRuntime(const CodeMapping& mapping, pid_t tid, std::shared_ptr<const FileRoot> root,
                  memory::Allowance& allowance);

  // Whether the runtime in that mapping is the one to read instead: the process's outermost, or this one
  // reloaded.
  [[nodiscard]] bool yields_to(const CodeMapping& mapping) const;
  [[nodiscard]] std::string_view name() const { return binary_->runtime()->name; }

  [[nodiscard]] bool has_tasks() const { return binary_->runtime()->has_tasks; }
  [[nodiscard]] bool has_heap_signs() const { return binary_->runtime()->has_heap_signs; }

  // For a reader with a ration and names of its own.
  [[nodiscard]] RuntimeHost host_with(Memory& memory, ManagedFrames& names) const {
    return {memory, binary_->elf(), bias_, binary_->path(), names, root_};
  }

  // The first call starts it. None if its version is unknown.
  Runtime* get();
  [[nodiscard]] bool has_started() const { return frame_table_ != nullptr; }
  [[nodiscard]] const std::shared_ptr<ManagedFrames>& frame_table() const { return frame_table_; }
  [[nodiscard]] std::optional<Error> notice() const;
  void start_afresh_if_full();
  // The runtime is made again when it is next needed, with the same frame table.
  void drop_caches();

 private:
  void start();
  void attach();

  std::shared_ptr<Binary> binary_;
  uint64_t bias_;
  RationedMemory memory_;
  std::shared_ptr<const FileRoot> root_;
  memory::Allowance& allowance_;
  uint64_t started_at_ = 0;
  bool dropped_ = false;
  std::shared_ptr<ManagedFrames> frame_table_;
  Result<std::unique_ptr<Runtime>> runtime_;
};

}  // namespace podprof::agent
