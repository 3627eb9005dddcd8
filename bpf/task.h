// Reads a task's fields.
#pragma once

#include "ring.h"

// Newer kernels give the current task with its type. Its fields are then plain loads, where otherwise each
// takes a call. Such a pointer cannot be passed on as a number, so each function asks for it anew.
#define CURRENT_IS_TYPED bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_task_pt_regs)

static __always_inline struct task_struct* current_task(void) {
  return CURRENT_IS_TYPED ? bpf_get_current_task_btf() : (void*)bpf_get_current_task();
}

// As BPF_CORE_READ. `typed` is CURRENT_IS_TYPED for current_task(), and false for any other.
#define TASK_READ(typed, task, ...) ((typed) ? ___arrow(task, __VA_ARGS__) : BPF_CORE_READ(task, __VA_ARGS__))
