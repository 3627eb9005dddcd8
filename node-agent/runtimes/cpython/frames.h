#pragma once

#include <vector>

#include "bpf/cpython_layout.h"
#include "node-agent/unwind/memory.h"

namespace podprof::agent::cpython {

uint64_t fingerprint_of(const cpython_layout& at, uint64_t code, Memory& memory);

// The entries that bpf/cpython.h would list, for a thread that lies still.
std::vector<cpython_entry> read_frames(const cpython_layout& at, uint64_t thread_pointer, Memory& memory);

// None if the address holds no frame.
std::optional<cpython_entry> read_frame(const cpython_layout& at, uint64_t frame, Memory& memory);

}  // namespace podprof::agent::cpython
