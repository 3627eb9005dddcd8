#pragma once

#include <optional>

#include "node-agent/unwind/architecture.h"
#include "node-agent/unwind/memory.h"
#include "node-agent/unwind/registers.h"

namespace podprof::agent {

// Evaluates the operations that DWARF allows in call frame information. `initial` starts on the stack.
std::optional<uint64_t> evaluate_expression(Bytes expression, const Registers& registers, Memory& memory,
                                            std::optional<uint64_t> initial,
                                            const Architecture& architecture);

}  // namespace podprof::agent
