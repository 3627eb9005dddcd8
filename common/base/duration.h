#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "common/base/error.h"

namespace podprof {

using Duration = std::chrono::nanoseconds;

// Reads Go's notation, as Kubernetes does: "90s", "1m30s", "1.5h". A bare number is refused.
Result<Duration> parse_duration(std::string_view text);
// Writes the same notation: "1m30s".
std::string format_duration(Duration duration);

}  // namespace podprof
