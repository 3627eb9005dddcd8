// Which of arm64's registers a sample holds. Both sides compile this file.
#pragma once

// A sample has room for 17, which is enough for those that outlive a call and the few others that unwind
// rules name: x3 in Go's morestack, x12 in stack probes, and x15 in glibc's string functions. The numbers are
// DWARF's, and also the order in pt_regs and in a signal frame: 29 is the frame pointer, 30 the link
// register, 31 the stack pointer and 32 the program counter.
#define ARM64_SAMPLED_REGISTERS {19, 20, 3, 21, 22, 23, 29, 31, 24, 25, 26, 27, 12, 15, 28, 30, 32}

// NOLINTBEGIN(performance-enum-size): this is C.
// A signal frame holds a siginfo_t and then a ucontext_t.
enum { ARM64_SIGNAL_FRAME_STACK_BASE = 144, ARM64_SIGNAL_FRAME_REGISTERS = 312 };
// NOLINTEND(performance-enum-size)
