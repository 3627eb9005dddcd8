#pragma once

#include "bpf/cpython_layout.h"
#include "common/base/error.h"
#include "node-agent/elf/elf_file.h"

namespace podprof::agent::cpython {

struct Build {
  int minor_version = 0;
  bool is_free_threaded = false;
  cpython_layout layout{};
};

// Of the interpreter in this file, which is loaded `bias` above its own addresses.
Result<Build> build_of(const ElfFile& elf, uint64_t bias);

}  // namespace podprof::agent::cpython
