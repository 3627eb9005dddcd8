// Samples the task that a timer has interrupted.
#pragma once

#include "sample.h"

SEC("perf_event")
int on_cpu_tick(struct pt_regs* context) {
  __u32 target = current_target();
  __u64 weight = target ? draw(1) : 0;
  if (!weight) return 0;
  struct sample_record* sample = begin_sample(RECORD_CPU_SAMPLE, target, bpf_ktime_get_ns(), weight);
  if (!sample) return 0;
  if (!is_user_mode(context)) add_kernel_stack(context, sample);
  if (send_sample(RECORD_CPU_SAMPLE) != 0) count(COUNT_RING_FULL, weight);
  return 0;
}
