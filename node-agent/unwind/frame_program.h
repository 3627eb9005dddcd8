#pragma once

#include "node-agent/unwind/architecture.h"
#include "node-agent/unwind/frame_table.h"
#include "node-agent/unwind/rule.h"

namespace podprof::agent {

// Runs a function's call frame instructions up to `address`. The rule is kUnknown if they are damaged.
Rule rule_from_description(const FrameDescription& function, uint64_t address,
                           const Architecture& architecture);

}  // namespace podprof::agent
