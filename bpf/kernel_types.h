// The few kernel fields that the programs read. libbpf finds their offsets in the running kernel's BTF.
// That takes it a millisecond for each type, so a type has a second form only where one cannot hold both.
#pragma once

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;
typedef _Bool bool;
enum { false, true };

// From the kernel's user-space interface, which never changes.
enum {
  BPF_MAP_TYPE_HASH = 1,
  BPF_MAP_TYPE_ARRAY = 2,
  BPF_MAP_TYPE_PERCPU_ARRAY = 6,
  BPF_MAP_TYPE_LRU_HASH = 9,
  BPF_MAP_TYPE_RINGBUF = 27
};
enum { BPF_F_MMAPABLE = 0x400 };
enum { BPF_ANY, BPF_NOEXIST };
enum { BPF_RB_NO_WAKEUP = 1, BPF_RB_FORCE_WAKEUP = 2 };
enum { BPF_RB_AVAIL_DATA };

enum { TASK_INTERRUPTIBLE = 1, TASK_UNINTERRUPTIBLE = 2, TASK_DEAD = 0x80, TASK_NOLOAD = 0x400 };
enum { PF_EXITING = 4, PF_IO_WORKER = 0x10, PF_KTHREAD = 0x200000 };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

enum bpf_func_id { BPF_FUNC_task_pt_regs };
enum cgroup_subsys_id { cpuacct_cgrp_id, cpu_cgrp_id, memory_cgrp_id, pids_cgrp_id, freezer_cgrp_id };

struct kernfs_node {
  const char* name;
  __u64 id;
};

struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
};

struct cgroup {
  struct cgroup_subsys_state self;
  struct kernfs_node* kn;
};

struct css_set {
  struct cgroup_subsys_state* subsys[1];
  struct cgroup* dfl_cgrp;
};

struct ns_common {
  unsigned int inum;
};

struct pid_namespace {
  struct ns_common ns;
};

struct upid {
  int nr;
  struct pid_namespace* ns;
};

struct pid {
  unsigned int level;
  struct upid numbers[1];
};

struct percpu_counter {
  long long count;
};

struct mm_struct {
  unsigned long start_code, end_code, start_stack, arg_start, arg_end;
  struct percpu_counter rss_stat[4];  // its counts of resident pages
};

// The same before Linux 6.2.
typedef struct {
  long long counter;
} atomic64_t;
struct mm_rss_stat {
  atomic64_t count[4];
};
struct mm_struct___shared {
  struct mm_rss_stat rss_stat;
};

typedef struct {
  int counter;
} atomic_t;

struct signal_struct {
  atomic_t live;
};

struct linux_binprm {
  const char *filename, *interp;
};

struct thread_struct {
  unsigned long fsbase;  // x86-64
  struct {
    unsigned long tp_value;
  } uw;  // arm64
};

struct sched_entity {
  unsigned long long sum_exec_runtime, prev_sum_exec_runtime;
};

struct task_struct {
  unsigned int __state;
  long state;  // before Linux 5.14
  unsigned int flags;
  int on_cpu;
  int pid, tgid;
  int exit_state;
  struct sched_entity se;
  unsigned long nvcsw, nivcsw;
  struct signal_struct* signal;
  void* stack;
  struct mm_struct* mm;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  struct css_set* cgroups;
  unsigned long sas_ss_sp;
  unsigned long sas_ss_size;
  char comm[16];
  struct thread_struct thread;
};

struct bpf_iter_meta {
  struct seq_file* seq;
};

struct bpf_iter__task {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
};

#pragma clang attribute pop
