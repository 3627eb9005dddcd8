#pragma once

#include <string>

namespace podprof::service {

// Sends spdlog's output to standard error, as text or as {"time", "level", "message"} on each line.
void configure_logging(bool json, const std::string& level);

}  // namespace podprof::service
