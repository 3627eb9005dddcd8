#pragma once

#include "node-agent/unwind/unwinder.h"

// Leaves generated code that has neither unwind data nor a frame pointer.
namespace podprof::agent {

[[nodiscard]] bool is_in_generated_code(const Cursor& cursor);

// Whether unwind data leads from a frame in a file to several callers, each at a return address. Any
// pointer to generated code passes for one, so that counts only after `least_native_frames`.
bool leads_to_callers(Cursor frame, Memory& stack, int least_native_frames = 1);

// Moves to the first return address within `max_bytes` that follows a call through a pointer, and that leads
// to further callers. False on arm64, where generated code keeps the frame pointer.
bool leave_called_code(Cursor& cursor, Memory& stack, uint64_t max_bytes, int least_native_frames = 1);

}  // namespace podprof::agent
