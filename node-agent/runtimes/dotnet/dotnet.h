#pragma once

#include "node-agent/runtimes/runtime.h"

namespace podprof::agent::dotnet {

Result<std::unique_ptr<Runtime>> attach(const RuntimeHost& host);

inline constexpr RuntimeKind kKind{.name = "dotnet",
                                   .marker = "g_dacTable",
                                   .frame_type = profile::FrameType::kDotnet,
                                   .attach = attach,
                                   .is_read_on_arm64 = false};

}  // namespace podprof::agent::dotnet
