#pragma once

#include <optional>

#include "node-agent/runtimes/go/go_table.h"
#include "node-agent/unwind/memory.h"
#include "node-agent/unwind/rule.h"
#include "node-agent/unwind/unwinder.h"

namespace podprof::agent {

// None if the address is not in a Go function.
std::optional<Rule> go_rule_at(const ElfFile& elf, const GoTable& table, uint64_t address);

// How to find the goroutine that a thread of this binary runs.
struct GoThreads {
  int32_t g_offset = 0;  // from the thread pointer; 0 if only a register has the goroutine
  bool uses_cgo = false;
  uint32_t labels_offset = 0;  // of a goroutine's profiler labels; 0 if the program never sets any
  bool labels_are_slice = false;
};

// None for Go built as a shared library, where the offset is only known at run time.
std::optional<GoThreads> find_go_threads(const ElfFile& elf, const GoTable& table);

// For a thread that lies still. bpf/go_stack.h reads the same fields for one that runs.
Goroutine read_goroutine(const GoThreads& threads, uint64_t thread_pointer, uint64_t g_register,
                         Memory& memory);

}  // namespace podprof::agent
