#pragma once

#include "bpf/cpython_layout.h"
#include "common/base/error.h"
#include "node-agent/elf/elf_file.h"

namespace podprof::agent::cpython {

// From 3.14 on. The offsets are the places in _PyRuntime that state them, until `build_of` has looked there.
struct CoroutineLayout {
  uint16_t frame = 0;
  uint16_t state = 0;
  uint16_t stack_pointer = 0;  // in a frame
  int8_t first_suspended = 0;  // these two are states
  int8_t executing = 0;
};

struct Build {
  int minor_version = 0;
  bool is_free_threaded = false;
  cpython_layout layout{};
  CoroutineLayout coroutines;
};

// Of the interpreter in this file, which is loaded `bias` above its own addresses.
Result<Build> build_of(const ElfFile& elf, uint64_t bias);

}  // namespace podprof::agent::cpython
