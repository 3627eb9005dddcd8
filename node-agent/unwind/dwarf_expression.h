#pragma once

#include <optional>

#include "node-agent/unwind/registers.h"
#include "node-agent/unwind/stack_memory.h"

namespace podprof::agent {

// Evaluates the operations that DWARF allows in call frame information. `initial` starts on the stack.
std::optional<uint64_t> evaluate_expression(Bytes expression, const Registers& registers, StackMemory& memory,
                                            std::optional<uint64_t> initial);

}  // namespace podprof::agent
