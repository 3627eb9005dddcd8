#pragma once

#include "node-agent/runtimes/runtime.h"

namespace podprof::agent::v8 {

Result<std::unique_ptr<Runtime>> attach(const RuntimeHost& host);

inline constexpr RuntimeKind kKind{"node", "node_module_register", profile::FrameType::kJavaScript, attach};

}  // namespace podprof::agent::v8
