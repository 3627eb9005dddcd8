#pragma once

#include <optional>
#include <string>

#include "node-agent/elf/mapped_file.h"

namespace podprof::agent {

// Asks the servers in $DEBUGINFOD_URLS for a debug file, and gives up on one that is slow.
std::optional<FoundFile> fetch_debug_file(const std::string& build_id);

}  // namespace podprof::agent
