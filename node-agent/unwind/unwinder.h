#pragma once

#include <optional>
#include <vector>

#include "node-agent/unwind/memory.h"
#include "node-agent/unwind/rule_table.h"

namespace podprof::agent {

// So many frames are kept as they are, and as many again once repeats are folded.
inline constexpr size_t kMaxFrames = 1024;

// The executable memory of a process.
class CodeMap {
 public:
  struct Code {
    RuleTable* rules = nullptr;  // none for generated code, or a file that could not be read
    uint64_t address = 0;        // in the file
  };
  virtual ~CodeMap() = default;
  [[nodiscard]] virtual std::optional<Code> find_code(uint64_t address) const = 0;
};

// The goroutine that a thread runs. All 0 for other threads.
struct Goroutine {
  uint64_t stack_low = 0;
  uint64_t stack_high = 0;
  uint64_t parked_pc = 0;  // where it left its stack for the system stack
  uint64_t parked_sp = 0;
  uint64_t parked_link = 0;
  uint64_t system_sp = 0;  // where C code left the system stack to call back into Go
};

// The thread that a sample stopped.
struct SampledThread {
  Registers registers{};
  Goroutine goroutine;
  // Where the thread's own stack ends. 0 if the stack pointer is too far from there to be on it.
  uint64_t stack_top = 0;
};

enum class StackEnd : uint8_t {
  kRoot,
  kTooDeep,
  kMemoryMissing,  // the copy of the stack ends too soon
  kCodeUnknown,
  kLanguageFramesMissing,  // it passes through an interpreter or its JIT, and what they ran could not be read
};

struct TracedFrame {
  // The address of a frame that stands for further rounds of a recursion.
  static constexpr uint64_t kRecursionMark = UINT64_MAX;

  uint64_t address = 0;  // a caller's lies inside its call instruction
  uint64_t sp = 0;
  bool is_managed = false;  // then `address` is an id in its runtime's frame table

  [[nodiscard]] bool is_recursion_mark() const { return address == kRecursionMark; }
  bool operator==(const TracedFrame&) const = default;
};

struct Backtrace {
  std::vector<TracedFrame> frames;  // leaf first
  StackEnd end = StackEnd::kRoot;
  uint64_t last_sp = 0;
};

// The frame that a walk has come to.
struct Cursor {
  Registers registers{};
  bool after_call =
      false;  // its address is a return address, which the leaf's and an interrupted one's is not
  const CodeMap* code = nullptr;
  bool sp_is_low = false;  // the last step knew only a bound for it
};

// Knows frames that no file describes, such as a JIT's.
class FrameStepper {
 public:
  enum class Step : uint8_t {
    kNotMine,  // the file's rules apply, or else the frame pointer
    kMoved,    // the cursor is now at the caller
    kRoot,
    kLost,
  };
  virtual ~FrameStepper() = default;
  // Is offered every frame first. It appends to `trace` those that it takes.
  virtual Step step(Cursor& cursor, Backtrace& trace) = 0;
  [[nodiscard]] virtual size_t max_frames() const { return kMaxFrames; }
};

// Fills `trace`, reusing its memory.
void unwind(const SampledThread& thread, Memory& memory, const CodeMap& code, Backtrace& trace,
            FrameStepper* stepper = nullptr, const Architecture& architecture = host_architecture());

}  // namespace podprof::agent
