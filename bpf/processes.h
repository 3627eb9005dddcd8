// Follows targets through fork, exec and exit.
#pragma once

#include "go_stack.h"
#include "spans.h"
#include "targets.h"

SEC("tp_btf/sched_process_fork")
int on_fork(__u64* arguments) {
  __u32 parent = current_pid();
  __u32 child = visible_pid(false, (void*)address_of((void*)arguments[1]));
  if (!child || child == parent) return 0;
  // A worker that is forked from its server is read from its first sample on.
  struct runtime_process* runtime =
      settings.has_runtimes ? bpf_map_lookup_elem(&runtime_processes, &parent) : 0;
  if (runtime) bpf_map_update_elem(&runtime_processes, &child, runtime, BPF_ANY);
  if (!settings.has_trees) return 0;
  bpf_map_delete_elem(&exiting_trees, &child);
  __u32* found = bpf_map_lookup_elem(&target_trees, &parent);
  if (!found) {
    bpf_map_delete_elem(&target_trees, &child);  // the pid may have been a target's before
    return 0;
  }
  __u32 target = *found;
  if (bpf_map_update_elem(&target_trees, &child, &target, BPF_ANY) != 0) count(COUNT_PROCESS_TABLE_FULL, 1);
  return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64* arguments) {
  if (!current_target()) return 0;
  *bystander_slot(bpf_get_current_pid_tgid()) = 0;  // its new name may be what makes it a target
  struct exec_record record = {.kind = RECORD_EXEC, .pid = current_pid(), .time = bpf_ktime_get_ns()};
  struct linux_binprm* program = (void*)address_of((void*)arguments[2]);
  const char* path = BPF_CORE_READ(program, filename);
  if (path == BPF_CORE_READ(program, interp) &&
      bpf_probe_read_kernel_str(record.path, sizeof(record.path), path) == sizeof(record.path))
    record.path[0] = 0;  // the end of a longer one is what names the program
  bpf_map_delete_elem(&go_processes, &record.pid);
  bpf_map_delete_elem(&runtime_processes, &record.pid);
  bpf_map_delete_elem(&thread_contexts, &record.pid);
  // At once, so that the agent opens the program's files before a short life ends.
  bpf_ringbuf_output(&ring, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
  return 0;
}

SEC("tp_btf/sched_process_exit")
int on_process_exit(void* context) {
  struct task_struct* task = (void*)bpf_get_current_task();
  if (!settings.has_trees || BPF_CORE_READ(task, signal, live.counter) != 0) return 0;
  __u32 pid = current_pid();
  __u32* target = bpf_map_lookup_elem(&target_trees, &pid);
  if (!target) return 0;
  bpf_map_update_elem(&exiting_trees, &pid, target, BPF_ANY);
  bpf_map_delete_elem(&target_trees, &pid);
  return 0;
}
