#pragma once

#include "node-agent/runtimes/runtime.h"

namespace podprof::agent {

// The runtime whose virtual machine is in this file, if any.
const RuntimeKind* runtime_in(const ElfFile& elf);

// Why the runtime in that file cannot be read on its architecture, if so.
Result<> check_architecture(const RuntimeKind& kind, const ElfFile& elf);

}  // namespace podprof::agent
