#pragma once

#include <optional>
#include <vector>

#include "node-agent/unwind/rule_table.h"
#include "node-agent/unwind/stack_memory.h"

namespace podprof::agent {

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
  uint64_t system_sp = 0;  // where C code left the system stack to call back into Go
};

enum class StackEnd : uint8_t {
  kRoot,
  kTooDeep,
  kMemoryMissing,  // the copy of the stack ends too soon
  kCodeUnknown,
};

struct Backtrace {
  std::vector<uint64_t> addresses;  // leaf first; a caller's lies inside its call instruction
  StackEnd end = StackEnd::kRoot;
  uint64_t last_sp = 0;
};

// Fills `trace`, reusing its memory.
void unwind(const Registers& registers, const Goroutine& goroutine, StackMemory& memory, const CodeMap& code,
            Backtrace& trace);

}  // namespace podprof::agent
