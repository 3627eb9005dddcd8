#pragma once

#include "node-agent/runtimes/runtime.h"

namespace podprof::agent::cpython {

Result<std::unique_ptr<Runtime>> attach(const RuntimeHost& host);

inline constexpr RuntimeKind kKind{.name = "python",
                                   .marker = "PyEval_EvalCode",
                                   .frame_type = profile::FrameType::kPython,
                                   .attach = attach,
                                   .has_tasks = true};

}  // namespace podprof::agent::cpython
