#pragma once

#include <cstdint>

#include "node-agent/elf/byte_reader.h"

namespace podprof::agent::cpython {

// The line of the instruction that a frame is at, given as that version's frames give it. 0 if the table does
// not reach so far.
int32_t line_at(int minor_version, Bytes table, int32_t first_line, int32_t instruction);

}  // namespace podprof::agent::cpython
