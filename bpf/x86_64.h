// What the programs know of x86-64. arm64.h has the same names.
#pragma once

#include "user_memory.h"

struct pt_regs {
  __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, pc, cs, flags, sp, ss;
};

enum { HAS_LINK_REGISTER = false, USER_32_BIT_CODE_SEGMENT = 0x23 };
// A function may use this much below its stack pointer.
enum { RED_ZONE_BYTES = 128 };
// Where runtimes keep things, by the place in a sample: both in r15.
enum { PHP_OPLINE_REGISTER = 15, JAVA_THREAD_REGISTER = 15 };

static __always_inline bool is_user_mode(const struct pt_regs* interrupted) { return interrupted->cs & 3; }

static __always_inline __u64 thread_pointer(bool typed, struct task_struct* task) {
  return TASK_READ(typed, task, thread.fsbase);
}

// These three are for a probe at the start of a function.
static __always_inline __u64 call_argument(const struct pt_regs* at, const int index) {
  return index == 0 ? at->di : index == 1 ? at->si : at->dx;
}
static __always_inline __u64 first_go_argument(const struct pt_regs* at) { return at->ax; }
static __always_inline __u64 return_address(const struct pt_regs* at) { return user_word(at->sp); }

static __always_inline __u64 without_signature(__u64 return_address) { return return_address; }

// False for a 32-bit program.
static __always_inline bool copy_registers(const struct pt_regs* from, struct sample_record* sample) {
  // They are too many for the BPF stack, and the kernel's frames come later.
  struct pt_regs* saved = (void*)sample->kernel_stack;
  bpf_probe_read_kernel(saved, sizeof(*saved), from);
  __u64* out = sample->registers;
  out[0] = saved->ax, out[1] = saved->dx, out[2] = saved->cx, out[3] = saved->bx;
  out[4] = saved->si, out[5] = saved->di, out[6] = saved->bp, out[7] = saved->sp;
  out[8] = saved->r8, out[9] = saved->r9, out[10] = saved->r10, out[11] = saved->r11;
  out[12] = saved->r12, out[13] = saved->r13, out[14] = saved->r14, out[15] = saved->r15;
  out[16] = saved->pc;
  return (__u16)saved->cs != USER_32_BIT_CODE_SEGMENT;
}

// Sets `sp`, and returns a digest of the registers that tell where a thread is in its code.
static __always_inline __u64 read_place(const struct pt_regs* from, __u64* sp) {
  struct {
    __u64 pc, cs, flags, sp;
  } at;
  bpf_probe_read_kernel(&at, sizeof(at), &from->pc);
  *sp = at.sp;
  return at.pc;
}

// The kernel puts the floating-point state at the top of an alternate signal stack, aligned to 64 bytes,
// and the signal frame at a fixed distance below it. The frame points to both, which is how it is found.
// Returns the frame's address, or 0.
enum {
  SIGNAL_FRAME_BELOW_FP_STATE = 456,
  SIGNAL_FRAME_STACK_BASE = 24,
  SIGNAL_FRAME_FP = 128,
  SIGNAL_FRAME_SP = 168,
  SIGNAL_FRAME_FP_STATE = 232
};
enum { SMALLEST_FP_STATE = 512, LARGEST_FP_STATE = 12288 };
__noinline __u64 find_signal_frame(__u64 base, __u64 top) {
  for (__u64 size = SMALLEST_FP_STATE; size <= LARGEST_FP_STATE; size += 64) {
    __u64 frame = ((top - size) & ~63ULL) - SIGNAL_FRAME_BELOW_FP_STATE;
    if (user_word(frame + SIGNAL_FRAME_FP_STATE) != frame + SIGNAL_FRAME_BELOW_FP_STATE) continue;
    if (user_word(frame + SIGNAL_FRAME_STACK_BASE) == base) return frame;
  }
  return 0;
}
