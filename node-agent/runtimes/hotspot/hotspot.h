#pragma once

#include "node-agent/runtimes/runtime.h"

namespace podprof::agent::hotspot {

Result<std::unique_ptr<Runtime>> attach(const RuntimeHost& host);
std::optional<size_argument> allocation_size(std::string_view symbol);

// Every JVM exports the marker, so that those which are not HotSpot get a notice.
inline constexpr RuntimeKind kKind{.name = "java",
                                   .marker = "JNI_CreateJavaVM",
                                   .frame_type = profile::FrameType::kJava,
                                   .attach = attach,
                                   .allocation_size = allocation_size,
                                   .has_tasks = true,
                                   .has_heap_signs = true};

}  // namespace podprof::agent::hotspot
