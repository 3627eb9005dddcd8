#pragma once

#include <optional>
#include <string_view>

#include "explorer/query/dataset.h"

namespace podprof::query {

// What the profiled programs have that waits on no thread: "a goroutine", "a virtual thread" or "an asyncio
// task". Empty if there is no sign of any, or of any in that `runtime`.
std::string_view kind_of_task(const Dataset& data, std::optional<profile::FrameType> runtime = {});

}  // namespace podprof::query
