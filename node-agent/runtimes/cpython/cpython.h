#pragma once

#include "node-agent/runtimes/runtime.h"

namespace podprof::agent::cpython {

Result<std::unique_ptr<Runtime>> attach(const RuntimeHost& host);

inline constexpr RuntimeKind kKind{"python", "PyEval_EvalCode", profile::FrameType::kPython, attach};

}  // namespace podprof::agent::cpython
