// A task's user registers. This is the part that knows x86-64.
#pragma once

#include "ring.h"

enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16 };
enum { USER_32_BIT_CODE_SEGMENT = 0x23, KERNEL_STACK_BYTES = 16384 };
// A function may use this much below its stack pointer.
enum { RED_ZONE_BYTES = 128 };

// The verifier allows arithmetic on a number, and not on a typed pointer.
static __always_inline __u64 address_of(const void* pointer) {
  __u64 address;
  bpf_probe_read_kernel(&address, sizeof(address), &pointer);
  return address;
}

// The kernel saves user registers at the top of the task's kernel stack, below padding in newer kernels.
__u64 saved_registers_offset;

static __always_inline struct pt_regs* saved_registers(struct task_struct* task) {
  if (!bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_task_pt_regs)) {
    return BPF_CORE_READ(task, stack) + KERNEL_STACK_BYTES - sizeof(struct pt_regs);
  }
  if (!saved_registers_offset) {
    struct task_struct* current = bpf_get_current_task_btf();
    saved_registers_offset =
        address_of((void*)bpf_task_pt_regs(current)) - (__u64)BPF_CORE_READ(current, stack);
  }
  return BPF_CORE_READ(task, stack) + saved_registers_offset;
}

static __always_inline bool is_user_mode(const struct pt_regs* interrupted) { return interrupted->cs & 3; }

static __always_inline bool has_user_side(struct task_struct* task) {
  return BPF_CORE_READ(task, mm) && !(BPF_CORE_READ(task, flags) & (PF_KTHREAD | PF_IO_WORKER));
}

static __always_inline void read_registers(struct task_struct* task, struct sample_record* sample) {
  struct pt_regs saved = {};
  if (has_user_side(task)) bpf_probe_read_kernel(&saved, sizeof(saved), saved_registers(task));
  __u64* out = sample->registers;
  out[0] = saved.ax, out[1] = saved.dx, out[2] = saved.cx, out[3] = saved.bx;
  out[4] = saved.si, out[5] = saved.di, out[6] = saved.bp, out[7] = saved.sp;
  out[8] = saved.r8, out[9] = saved.r9, out[10] = saved.r10, out[11] = saved.r11;
  out[12] = saved.r12, out[13] = saved.r13, out[14] = saved.r14, out[15] = saved.r15;
  out[16] = saved.ip;
  sample->is_32_bit = (__u16)saved.cs == USER_32_BIT_CODE_SEGMENT;
}

static __always_inline __u64 thread_pointer(struct task_struct* task) {
  return BPF_CORE_READ(task, thread.fsbase);
}

// 0 if it cannot be read.
static __always_inline __u64 user_word(__u64 address) {
  __u64 word;
  bpf_probe_read_user(&word, sizeof(word), (void*)address);
  return word;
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
