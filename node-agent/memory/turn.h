#pragma once

#include <mutex>

namespace podprof::agent::memory {

// Waits until no other thread is in a step that takes much memory for a moment, such as loading programs or
// naming a window. Sessions' windows end together, and their peaks would add up. A holder that is stuck, as
// on a file that does not answer, is waited for only so long.
std::unique_lock<std::timed_mutex> take_turn();

}  // namespace podprof::agent::memory
