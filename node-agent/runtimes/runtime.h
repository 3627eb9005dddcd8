#pragma once

#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "bpf/alloc_records.h"
#include "bpf/runtime_records.h"
#include "common/base/error.h"
#include "node-agent/elf/elf_file.h"
#include "node-agent/elf/file_root.h"
#include "node-agent/runtimes/managed_frames.h"
#include "node-agent/targets/heap_signs.h"
#include "node-agent/unwind/unwinder.h"

namespace podprof::agent {

// The process that a runtime lives in, and the file that holds its virtual machine. Both outlive the runtime.
struct RuntimeHost {
  Memory& memory;  // as it is now, which may be half a second after a sample
  const ElfFile& elf;
  uint64_t bias = 0;  // an address in the process, less the same in the file
  std::string path;
  ManagedFrames& frame_table;            // where it names its frames
  std::shared_ptr<const FileRoot> root;  // none if the process had ended
};

// One thread at the moment of a sample.
struct ThreadMoment {
  Memory& copied;  // its stacks, and whatever else BPF sent with send_range
  Bytes note;      // from the runtime's reader in BPF, if it has one and it has run
  uint64_t thread_pointer = 0;
  uint32_t inner_tid = 0;
  uint64_t time = 0;
  bool is_still = false;  // it has been waiting since before the capture, so `copied` is its live memory
};

// A virtual thread or a coroutine that is on no thread.
struct ParkedTask {
  std::vector<uint64_t> frames;  // ids in the frame table, leaf first
  double stands_for = 1;         // so many tasks
  bool is_runnable = false;
  const char* cut_by = nullptr;  // the reason for which it lacks its root, if so
};

struct TaskSearch {
  std::span<const ElfFile* const> files;  // all that the process has loaded
  size_t wanted = 0;                      // of more tasks than about so many, a sample is taken
  uint64_t random = 0;
};

// A managed runtime in one process. Its memory is untrusted and changes at any time: a bad read gives an
// unnamed frame or a cut stack, both of which the profile's quality counts. For one thread.
//
// It may be made before the runtime has started. It is made afresh after a fork and whenever its frame
// table is full. Its caches need bounds of their own, as ever new code can bear the same few names.
class Runtime : public FrameStepper {
 public:
  // For each sample: begin, step for each frame from the leaf on, and finish.
  virtual void begin(const ThreadMoment& /*moment*/) {}
  Step step(Cursor& /*cursor*/, Backtrace& /*trace*/) override { return Step::kNotMine; }
  // Where an interpreter that keeps its frames on the heap weaves them in.
  virtual void finish(Backtrace& /*trace*/) {}
  // The name that the runtime has for the sample's thread, where it knows better than the kernel.
  virtual std::string_view thread_name() { return {}; }

  // Those of this moment. An error of the kind kRetry says that the moment was a bad one.
  virtual Result<std::vector<ParkedTask>> parked_tasks(const TaskSearch& /*search*/) { return {}; }
  // With the counts since the last call.
  virtual std::optional<HeapSigns> read_heap() { return std::nullopt; }

  // Asked once it is made, and again after each batch of its samples.
  virtual runtime_process bpf_reader() { return {}; }
  // What the user should know, such as why there are only native stacks. Asked at the same times.
  virtual std::optional<Error> notice() { return std::nullopt; }
};

template <typename Layout>
runtime_process with_layout(runtime_reader reader, const Layout& layout) {
  runtime_process process{.reader = reader};
  static_assert(sizeof(layout) <= sizeof(process.layout));
  std::memcpy(std::data(process.layout), &layout, sizeof(layout));
  return process;
}

// The error for a version that a runtime does not know. Its process still gets native stacks.
Error unsupported_runtime(std::string_view runtime, std::string_view version, std::string_view supported);

struct RuntimeKind {
  std::string_view name;    // as status.processes shows it
  std::string_view marker;  // a symbol that only its virtual machine exports
  profile::FrameType frame_type;
  Result<std::unique_ptr<Runtime>> (*attach)(const RuntimeHost& host);
  // For a runtime with a heap of its own: whether alloc should probe the function with this symbol, and how.
  std::optional<size_argument> (*allocation_size)(std::string_view symbol) = nullptr;
  bool has_tasks = false;       // that `parked_tasks` can find
  bool has_heap_signs = false;  // for `read_heap`
  bool is_read_on_arm64 = true;
};

}  // namespace podprof::agent
