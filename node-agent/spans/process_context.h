#pragma once

#include <string_view>

#include "node-agent/targets/target.h"
#include "node-agent/unwind/memory.h"

namespace podprof::agent {

// The service that a process says it is, in OpenTelemetry's process context. `maps` is its /proc/PID/maps.
// Only the attributes that name a service are taken: a process cannot claim to be another pod.
Labels read_process_context(std::string_view maps, Memory& memory);

}  // namespace podprof::agent
