#pragma once

#include "node-agent/elf/elf_file.h"
#include "node-agent/unwind/rule.h"

namespace podprof::agent {

// For code with no unwind data, such as all of musl and the PLTs of lld and mold: follows the instructions
// from `address` to a return, and notes what they do to the stack. kUnknown if no path returns.
Rule rule_from_code(const ElfFile& elf, uint64_t address, bool after_call);

// Whether `address` is in the two instructions with which a signal handler returns to the kernel.
bool is_signal_return(const ElfFile& elf, uint64_t address, bool after_call);

}  // namespace podprof::agent
