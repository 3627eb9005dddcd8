#pragma once

#include <absl/container/flat_hash_map.h>

#include "node-agent/kernel/programs.h"
#include "node-agent/processes/process_table.h"
#include "node-agent/recording/stack.h"

namespace podprof::agent {

// Turns what BPF copied into stacks of frames. Each result is valid until the next call. For one
// thread at a time.
class StackReader {
 public:
  // What came before a sample in the ring.
  struct Pages {
    uint64_t time = 0;
    CopiedMemory memory;
    std::string note;
  };
  // Whose a target is. Empty if that is not known.
  using TenantOf = std::function<std::string(uint32_t target)>;

  // There are no programs if perf events take the samples.
  StackReader(const Programs* programs, std::shared_ptr<CodeSource> kernel, ProcessTable& processes,
              BinaryCache& binaries, TenantOf tenant_of)
      : programs_(programs),
        processes_(processes),
        binaries_(binaries),
        kernel_(std::move(kernel)),
        tenant_of_(std::move(tenant_of)) {}

  void add_page(const stack_page& page, Bytes bytes);
  void add_note(const stack_page& header, Bytes bytes);
  const Stack& read(const sample_record& sample);

  // The same in steps. Readers of different processes may take the last step at the same time.
  [[nodiscard]] StackReader another() const {
    return {programs_, kernel_, processes_, binaries_, tenant_of_};
  }
  Process& process_of(const sample_record& sample);
  Pages take_pages(const sample_record& sample) {
    return std::exchange(pages_of(sample.stream, sample.time), {});
  }
  const Stack& read(const sample_record& sample, Process& process, Pages& pages);

  // For a sample of perf's: the stack from its pointer on, and the return addresses that frame pointers led
  // to.
  const Stack& read(const sample_record& sample, Bytes stack, std::span<const uint64_t> linked_callers);
  // For a thread that lies still, whose memory can be read in place.
  const Stack& read_still(const sample_record& thread);
  // Only the kernel's frames, for a sample of something that is no target.
  const Stack& read_kernel(const sample_record& sample);

  // The last stack's user frames, at their addresses in the process.
  [[nodiscard]] std::span<const TracedFrame> user_frames() const { return trace_.frames; }
  // The processes with a managed runtime or a thread context that have had samples since the last call.
  absl::flat_hash_set<pid_t> take_managed() { return std::exchange(managed_, {}); }

 private:
  Pages& pages_of(uint64_t stream, uint64_t time);
  const Stack& walk(const sample_record& sample, Process& process, const Goroutine& goroutine,
                    const ThreadMoment& moment);
  void walk_user_stack(const sample_record& sample, Process& process, const Goroutine& goroutine,
                       const ThreadMoment& moment);
  void add_user_frames(Process& process, pid_t inner_pid);
  void add_kernel_frames(const sample_record& sample);
  void add_frame(CodeSource& source, uint64_t address);
  void hint_at_top(const sample_record& sample) const;

  const Programs* programs_;
  ProcessTable& processes_;
  BinaryCache& binaries_;
  std::shared_ptr<CodeSource> kernel_;
  TenantOf tenant_of_;
  absl::flat_hash_map<uint64_t, Pages> pages_;  // by stream
  absl::flat_hash_set<pid_t> managed_;
  std::span<const uint64_t> linked_callers_;  // of the sample that is being read
  Backtrace trace_;
  Stack stack_;
};

}  // namespace podprof::agent
