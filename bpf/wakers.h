// Takes the stack that ends a wait. It builds on the waits that off_cpu.h has timed and sampled.
#pragma once

#include "off_cpu.h"

// The kernel's stack tells an interrupt from the task that it has interrupted, so that much is always taken.
static __always_inline long send_outside_waker(void* context, __u32 woken, __u64 now) {
  struct sample_record* sample = draft_of(RECORD_WAKER);
  if (!sample) return -1;
  __builtin_memset(sample, 0, __builtin_offsetof(struct sample_record, kernel_stack));
  sample->kind = RECORD_OUTSIDE_WAKER;
  sample->time = now;
  sample->detail = woken;
  bool is_kernel = BPF_CORE_READ((struct task_struct*)bpf_get_current_task(), flags) & PF_KTHREAD;
  sample->user_side = is_kernel ? USER_SIDE_NONE : USER_SIDE_UNREADABLE;
  add_kernel_stack(context, sample);
  return bpf_ringbuf_output(&ring, sample, sizeof(*sample), wake_flag());
}

// Unlike sched_wakeup, this runs in the waker's own context.
SEC("tp_btf/sched_waking")
int on_waking(__u64* arguments) {
  __u32 id = ((struct task_struct*)arguments[0])->pid;
  struct thread_entry* thread = bpf_map_lookup_elem(&threads, &id);
  if (!thread || !thread->wait.since || thread->wait.woken || thread->wait.state == THREAD_RUNNABLE) return 0;
  __u64 now = bpf_ktime_get_ns();
  if (!thread->wait.weight && now - thread->wait.since < RARE_WAIT_NANOS) return 0;

  __u32 target = current_target();
  long status = -1;
  if (target) {
    struct sample_record* sample = begin_sample(RECORD_WAKER, target, now, 1);
    if (!sample) return 0;
    sample->detail = id;
    add_kernel_stack(arguments, sample);
    status = send_sample(RECORD_WAKER);
  } else {
    status = send_outside_waker(arguments, id, now);
  }
  if (status != 0 || send_wait_record(RECORD_WAKE, thread, now) != 0) count(COUNT_RING_FULL, 1);
  return 0;
}
