// A task's user registers.
#pragma once

#ifdef __TARGET_ARCH_arm64
#include "arm64.h"
#else
#include "x86_64.h"
#endif

// The verifier allows arithmetic on a number, and not on a typed pointer.
static __always_inline __u64 address_of(const void* pointer) {
  __u64 address;
  bpf_probe_read_kernel(&address, sizeof(address), &pointer);
  return address;
}

// The kernel saves user registers at the top of the task's kernel stack, below padding in newer kernels.
__u64 saved_registers_offset;

static __always_inline struct pt_regs* saved_registers(bool typed, struct task_struct* task) {
  if (!CURRENT_IS_TYPED) {
    return BPF_CORE_READ(task, stack) + settings.kernel_stack_bytes - bpf_core_type_size(struct pt_regs);
  }
  if (!saved_registers_offset) {
    struct task_struct* current = bpf_get_current_task_btf();
    saved_registers_offset =
        address_of((void*)bpf_task_pt_regs(current)) - (__u64)BPF_CORE_READ(current, stack);
  }
  return TASK_READ(typed, task, stack) + saved_registers_offset;
}

static __always_inline __u32 user_side_of(bool typed, struct task_struct* task) {
  __u32 flags = TASK_READ(typed, task, flags);
  struct mm_struct* memory = TASK_READ(typed, task, mm);
  if (flags & (PF_KTHREAD | PF_IO_WORKER)) return USER_SIDE_NONE;
  if (!memory) return flags & PF_EXITING ? USER_SIDE_EXITED : USER_SIDE_UNREADABLE;
  // Exec sets this last, just before it replaces the old program's registers.
  return TASK_READ(typed, memory, end_code) ? USER_SIDE_PRESENT : USER_SIDE_IN_EXEC;
}

// The main thread's stack ends where its arguments begin. glibc and musl keep any other's below its thread
// pointer. 0 if `sp` is further from there than the room that the kernel leaves for a stack.
static __always_inline __u64 own_stack_top(bool typed, struct task_struct* task, __u64 sp) {
  bool is_main = TASK_READ(typed, task, pid) == TASK_READ(typed, task, tgid);
  __u64 top = is_main ? TASK_READ(typed, task, mm, start_stack) + 8 : thread_pointer(typed, task);
  return top - sp < 128 * 1024 * 1024 ? top : 0;
}

// Into a sample that is all 0.
static __always_inline void read_user_side(bool typed, struct task_struct* task,
                                           struct sample_record* sample) {
  sample->user_side = user_side_of(typed, task);
  if (sample->user_side != USER_SIDE_PRESENT) return;
  if (!copy_registers(saved_registers(typed, task), sample)) sample->user_side = USER_SIDE_UNREADABLE;
  sample->thread_pointer = thread_pointer(typed, task);
  sample->stack_top = own_stack_top(typed, task, sample->registers[REGISTER_SP]);
  if (!settings.reads_titles) return;
  struct mm_struct* memory = TASK_READ(typed, task, mm);
  sample->arguments_start = TASK_READ(typed, memory, arg_start);
  sample->arguments_end = TASK_READ(typed, memory, arg_end);
}
