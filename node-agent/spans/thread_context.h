#pragma once

#include <optional>

#include "bpf/records.h"
#include "node-agent/elf/elf_file.h"
#include "node-agent/unwind/memory.h"

// OpenTelemetry's thread context: a thread-local pointer to the ids of the current span.
namespace podprof::agent {

// How a file's own code finds the pointer.
struct ThreadContextSymbol {
  enum class Model : uint8_t {
    kFixed,       // `at` is its offset from the thread pointer
    kOffset,      // the loader writes that offset at the address `at`
    kModule,      // it writes a module's number and an offset in that module's block
    kDescriptor,  // it writes a function and its argument: the offset, or a pointer to those two
  };
  Model model = Model::kFixed;
  uint64_t at = 0;
  bool blocks_follow = false;  // the thread pointer, as on arm64; on x86-64 they end there
};

std::optional<ThreadContextSymbol> find_thread_context(const ElfFile& elf);

// None until the loader has relocated the file.
std::optional<thread_context_place> locate_thread_context(const ThreadContextSymbol& symbol, uint64_t bias,
                                                          bool uses_musl, Memory& memory);

// For a thread that lies still. bpf/spans.h reads the same for one that runs.
span_ids read_thread_context(const thread_context_place& place, uint64_t thread_pointer, Memory& memory);

}  // namespace podprof::agent
