// Whether a task is a target, and who it is. Only kernel memory is read here.
#pragma once

#include "target_records.h"
#include "task.h"

enum { MAX_CGROUP_DEPTH = 24, MAX_PID_NAMESPACE_DEPTH = 8, FIRST_PID_NAMESPACE = 0xeffffffc };

MAP(target_cgroups, HASH, __u64, __u32, 4096);
MAP(target_trees, HASH, __u32, __u32, 1);  // by pid; the agent sets the size
// A process moves here as it begins to exit, since no tracepoint follows its last instruction.
MAP(exiting_trees, LRU_HASH, __u32, __u32, 1024);
MAP(found_containers, LRU_HASH, __u32, struct found_container, MAX_FOUND_CONTAINERS);  // by target
MAP(process_filters, HASH, struct process_filter_key, __u8, 8192);

// Spares most tasks the walk to the root. Each is one word, so that it is never read half written:
// cgroup id (32 bits), target (24), generation (8).
__u64 cgroup_verdicts[CGROUP_VERDICTS];

// Threads that were found to be bystanders during the present kernel tick, so that a busy one is tested once
// a tick.
enum { RECENT_BYSTANDERS = 512 };
__u64 recent_bystanders[RECENT_BYSTANDERS];

static __always_inline __u64* bystander_slot(__u32 kernel_tid) {
  return &recent_bystanders[kernel_tid % RECENT_BYSTANDERS];
}
static __always_inline __u64 bystander_mark(__u32 kernel_tid) { return bpf_jiffies64() << 32 | kernel_tid; }

#define CONTROLLER_INDEX(name)                             \
  (bpf_core_enum_value_exists(enum cgroup_subsys_id, name) \
       ? bpf_core_enum_value(enum cgroup_subsys_id, name)  \
       : 0)

static __always_inline struct cgroup* cgroup_of(struct task_struct* task) {
  struct css_set* set = BPF_CORE_READ(task, cgroups);
  __u32 hierarchy = settings.hierarchy;
  if (hierarchy == HIERARCHY_V2) return BPF_CORE_READ(set, dfl_cgrp);
  // Arithmetic, because the verifier would follow each branch of a switch to the program's end.
  __u64 indexes = CONTROLLER_INDEX(cpuacct_cgrp_id) << 8 * HIERARCHY_CPUACCT |
                  CONTROLLER_INDEX(cpu_cgrp_id) << 8 * HIERARCHY_CPU |
                  CONTROLLER_INDEX(memory_cgrp_id) << 8 * HIERARCHY_MEMORY |
                  CONTROLLER_INDEX(pids_cgrp_id) << 8 * HIERARCHY_PIDS |
                  CONTROLLER_INDEX(freezer_cgrp_id) << 8 * HIERARCHY_FREEZER;
  __u64 index = (indexes >> 8 * (hierarchy & 7)) & 0xff;
  struct cgroup_subsys_state* state;
  bpf_probe_read_kernel(&state, sizeof(state),
                        (void*)set + bpf_core_field_offset(set->subsys) + index * sizeof(state));
  return BPF_CORE_READ(state, cgroup);
}

struct found_container blank_container;  // too large for the stack

// A container in a followed pod is a target from its first instruction, under a number made of its cgroup's.
static __always_inline __u32 target_in_pod(__u32 pod, struct cgroup* container) {
  __u64 id = BPF_CORE_READ(container, kn, id);
  __u32 target = (id & MAX_TARGET_ID) | IN_FOLLOWED_POD;
  bpf_map_update_elem(&found_containers, &target, &blank_container, BPF_NOEXIST);
  struct found_container* found = bpf_map_lookup_elem(&found_containers, &target);
  if (!found) return 0;
  found->pod = pod;
  if (found->cgroup == id) return target;
  found->time = bpf_ktime_get_ns();
  bpf_probe_read_kernel_str(found->name, sizeof(found->name), BPF_CORE_READ(container, kn, name));
  found->cgroup = id;
  return target;
}

// Functions that are neither static nor inlined are verified once, whoever calls them. They take scalars
// only.
__noinline int target_of_cgroup(__u64 cgroup_address) {
  struct cgroup* cgroup = (void*)cgroup_address;
  struct cgroup* child = 0;
  __u32 target = 0;
  for (int depth = 0; depth < MAX_CGROUP_DEPTH && cgroup; depth++) {
    __u64 id = BPF_CORE_READ(cgroup, kn, id);
    __u32* found = bpf_map_lookup_elem(&target_cgroups, &id);
    if (found) {
      target = *found;
      break;
    }
    child = cgroup;
    cgroup = (struct cgroup*)BPF_CORE_READ(cgroup, self.parent);  // `self` is a cgroup's first field
  }
  if (!(target & IN_FOLLOWED_POD)) return target;
  return child ? target_in_pod(target & ~IN_FOLLOWED_POD, child) : 0;
}

static __always_inline __u64 cgroup_id_of(bool typed, struct task_struct* task) {
  if (typed && settings.hierarchy == HIERARCHY_V2) {
    struct css_set* set = task->cgroups;
    return set ? set->dfl_cgrp->kn->id : 0;
  }
  struct cgroup* cgroup = cgroup_of(task);
  return BPF_CORE_READ(cgroup, kn, id);
}

static __always_inline __u32 target_by_cgroup(bool typed, struct task_struct* task) {
  __u64 id = cgroup_id_of(typed, task);
  __u64 tag = id << 32 | (settings.generation & 0xff);
  volatile __u64* slot = &cgroup_verdicts[id % CGROUP_VERDICTS];
  __u64 verdict = *slot;
  if ((verdict & ~((__u64)MAX_TARGET_ID << 8)) == tag) return (verdict >> 8) & MAX_TARGET_ID;
  struct cgroup* cgroup = cgroup_of(task);
  __u32 target = target_of_cgroup((__u64)cgroup) & MAX_TARGET_ID;
  // The task may have moved since its cgroup's id was read.
  if (BPF_CORE_READ(cgroup, kn, id) == id) *slot = tag | (__u64)target << 8;
  return target;
}

static __always_inline struct upid* id_at_level(struct pid* pid, __u64 level) {
  return (void*)pid + bpf_core_field_offset(pid->numbers) + level * bpf_core_type_size(struct upid);
}

// The number that the agent sees for a struct pid, or 0 outside its namespace.
__noinline int visible_id(__u64 pid_address) {
  struct pid* pid = (void*)pid_address;
  __u32 depth = BPF_CORE_READ(pid, level);
  for (__u32 level = 0; level < MAX_PID_NAMESPACE_DEPTH && level <= depth; level++) {
    struct upid* id = id_at_level(pid, level);
    if (BPF_CORE_READ(id, ns, ns.inum) == settings.pid_namespace) return BPF_CORE_READ(id, nr);
  }
  return 0;
}

static __always_inline __u32 inner_id(struct pid* pid) {
  struct upid* id = id_at_level(pid, BPF_CORE_READ(pid, level));
  return BPF_CORE_READ(id, nr);
}

// True on most nodes. The agent then sees the numbers that a task holds itself.
static __always_inline bool sees_kernel_ids(void) { return settings.pid_namespace == FIRST_PID_NAMESPACE; }

static __always_inline __u32 visible_pid(bool typed, struct task_struct* task) {
  if (sees_kernel_ids()) return TASK_READ(typed, task, tgid);
  return visible_id((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline __u32 current_pid(void) { return visible_pid(CURRENT_IS_TYPED, current_task()); }

static __always_inline bool passes_filter(__u32 target, struct task_struct* task) {
  struct process_filter_key key = {.target = target};
  if (!settings.has_filters) return true;
  if (target & IN_FOLLOWED_POD) {
    struct found_container* found = bpf_map_lookup_elem(&found_containers, &key.target);
    if (!found) return false;
    key.target = found->pod;
  }
  if (!bpf_map_lookup_elem(&process_filters, &key)) return true;
  struct task_struct* leader = BPF_CORE_READ(task, group_leader);
  key.inner_pid = inner_id(BPF_CORE_READ(leader, thread_pid));
  if (key.inner_pid && bpf_map_lookup_elem(&process_filters, &key)) return true;
  key.inner_pid = 0;
  BPF_CORE_READ_STR_INTO(&key.name, leader, comm);
  return key.name[0] && bpf_map_lookup_elem(&process_filters, &key);
}

// The target that a task belongs to, or 0. Every program asks this first.
static __always_inline __u32 find_target(bool typed, struct task_struct* task) {
  __u32 target = settings.hierarchy == HIERARCHY_NONE ? 0 : target_by_cgroup(typed, task);
  if (!target) target = settings.whole_node_target;
  if (!target && !settings.has_trees) return 0;
  __u32 pid = visible_pid(typed, task);
  // A thread gives up its id shortly before it ends.
  if (!pid || !TASK_READ(typed, task, thread_pid)) return 0;
  __u32* tree = settings.has_trees ? bpf_map_lookup_elem(&target_trees, &pid) : 0;
  if (!tree && settings.has_trees && TASK_READ(typed, task, flags) & PF_EXITING)
    tree = bpf_map_lookup_elem(&exiting_trees, &pid);
  if (tree) target = *tree;
  return target && passes_filter(target, task) ? target : 0;
}

__noinline int target_of(__u64 task_address) { return find_target(false, (void*)task_address); }
__noinline int current_target(void) { return find_target(CURRENT_IS_TYPED, current_task()); }

static __always_inline void identify(bool typed, struct task_struct* task, __u32 target,
                                     struct identity* who) {
  who->target = target;
  who->inner_tid = who->tid = who->kernel_tid = TASK_READ(typed, task, pid);
  who->inner_pid = who->pid = TASK_READ(typed, task, tgid);
  BPF_CORE_READ_INTO(&who->comm, task, comm);
  if (sees_kernel_ids() && TASK_READ(typed, task, thread_pid, level) == 0) return;
  struct pid* thread = BPF_CORE_READ(task, thread_pid);
  struct pid* process = who->pid == who->tid ? thread : BPF_CORE_READ(task, group_leader, thread_pid);
  who->inner_pid = inner_id(process);
  who->inner_tid = thread == process ? who->inner_pid : inner_id(thread);
  if (sees_kernel_ids()) return;
  who->pid = visible_id((__u64)process);
  who->tid = thread == process ? who->pid : visible_id((__u64)thread);
}
