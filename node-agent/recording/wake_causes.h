#pragma once

#include <cstdint>
#include <string_view>

// Tells from a waker's kernel frames whether it was the task that ran, or a device that interrupted it.
namespace podprof::agent {

// What the kernel's functions in a stack show. They add up with `|`.
enum KernelSign : uint8_t { kInInterrupt = 1, kOfTimer = 2, kOfNetwork = 4, kOfDisk = 8, kOfFutex = 16 };
uint8_t signs_of(std::string_view function);
// Adds a caller's signs to those of the frames that it called. The device nearest to the wake counts, and
// nothing that an interrupt broke into does: a timer may fire while a packet is being delivered.
uint8_t with_caller(uint8_t called, uint8_t caller);

enum class WakerKind : uint8_t { kTarget, kAnotherProcess, kKernelThread };

// The one frame that stands for the waker, such as "[timer]". Empty if it is a target, which keeps its stack.
std::string_view cause_of_wake(WakerKind waker, uint8_t signs);

}  // namespace podprof::agent
