// What the programs know of arm64. x86_64.h has the same names.
#pragma once

#include "arm64_layout.h"
#include "user_memory.h"

// The part that never changes.
struct pt_regs {
  __u64 x[31], sp, pc, pstate;
};

enum { HAS_LINK_REGISTER = true, PSTATE_LEVEL = 0xf, PSTATE_32_BIT = 0x10, ADDRESS_BITS = 48 };
// Go saves the frame pointer just below its stack pointer.
enum { RED_ZONE_BYTES = 16 };
// Where runtimes keep things, by the place in a sample: both in x28.
enum { PHP_OPLINE_REGISTER = 14, JAVA_THREAD_REGISTER = 14 };

static __always_inline bool is_user_mode(const struct pt_regs* interrupted) {
  return (interrupted->pstate & PSTATE_LEVEL) == 0;
}

// As of the thread's start or its last switch. A program sets it without the kernel, but only as it starts.
static __always_inline __u64 thread_pointer(bool typed, struct task_struct* task) {
  return TASK_READ(typed, task, thread.uw.tp_value);
}

// These three are for a probe at the start of a function.
static __always_inline __u64 call_argument(const struct pt_regs* at, const int index) { return at->x[index]; }
static __always_inline __u64 first_go_argument(const struct pt_regs* at) { return at->x[0]; }
static __always_inline __u64 return_address(const struct pt_regs* at) { return at->x[30]; }

static __always_inline __u64 without_signature(__u64 return_address) {
  return return_address & ((1ULL << ADDRESS_BITS) - 1);
}

// False for a 32-bit program.
static __always_inline bool copy_registers(const struct pt_regs* from, struct sample_record* sample) {
  // They are too many for the BPF stack, and the kernel's frames come later.
  __u64* saved = sample->kernel_stack;
  bpf_probe_read_kernel(saved, sizeof(*from), from);
  const __u8 numbers[REGISTER_COUNT] = ARM64_SAMPLED_REGISTERS;
#pragma unroll
  for (int i = 0; i < REGISTER_COUNT; i++) sample->registers[i] = saved[numbers[i]];
  return (((struct pt_regs*)saved)->pstate & PSTATE_32_BIT) == 0;
}

// Sets `sp`, and returns a digest of the registers that tell where a thread is in its code.
static __always_inline __u64 read_place(const struct pt_regs* from, __u64* sp) {
  struct {
    __u64 link, sp, pc;
  } at;
  bpf_probe_read_kernel(&at, sizeof(at), &from->x[30]);
  *sp = at.sp;
  return at.pc + (at.link << 1);
}

// The kernel puts the interrupted frame pointer and link register at the top of an alternate signal stack,
// and the signal frame below them. Long vector registers make it larger. Returns the frame's address, or 0.
enum {
  SIGNAL_FRAME_FP = ARM64_SIGNAL_FRAME_REGISTERS + 29 * 8,
  SIGNAL_FRAME_SP = ARM64_SIGNAL_FRAME_REGISTERS + 31 * 8
};
enum { SMALLEST_SIGNAL_FRAME = 4688, LARGEST_SIGNAL_FRAME = 10240 };
__noinline __u64 find_signal_frame(__u64 base, __u64 top) {
  __u64 record = (top - 16) & ~15ULL;
  for (__u64 size = SMALLEST_SIGNAL_FRAME; size <= LARGEST_SIGNAL_FRAME; size += 16) {
    __u64 frame = record - size;
    if (user_word(frame + ARM64_SIGNAL_FRAME_STACK_BASE) != base) continue;
    if (user_word(frame + SIGNAL_FRAME_FP) == user_word(record)) return frame;
  }
  return 0;
}
