// What the BPF programs and the agent exchange. Both sides compile this file.
#pragma once

#ifdef __cplusplus
#include <linux/types.h>
#define PODPROF_ASSERT_SIZE(type, size) static_assert(sizeof(type) == (size))
#else
#define PODPROF_ASSERT_SIZE(type, size) _Static_assert(sizeof(type) == (size), #type)
#endif

// NOLINTBEGIN(modernize-*,performance-enum-size): this is C.
enum limits {
  STACK_PAGE_BYTES = 4096,
  MAX_STACK_BYTES = 512 * 1024,
  MAX_KERNEL_FRAMES = 64,
  COMM_BYTES = 16,
  REGISTER_COUNT = 17,
  CGROUP_VERDICTS = 1024,
  MAX_TARGET_ID = (1 << 24) - 1,
  // Waits this long are reported one by one, with or without a stack.
  LONG_WAIT_NANOS = 1000000,
  WAIT_SITES = 32,
  KERNEL_NAME_BATCH = 2048,
};

// The places in a sample of the registers that every architecture has a use for.
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_GOROUTINE = 14, REGISTER_PC = 16 };

enum record_kind {
  RECORD_STACK_PAGE,
  RECORD_CPU_SAMPLE,
  RECORD_WAIT_STACK,
  RECORD_ALLOCATION,
  RECORD_WAIT,
  RECORD_THREAD_END,
  RECORD_EXEC,
  RECORD_RUNTIME_NOTE,
};

// The hierarchy in which target cgroups are named.
enum cgroup_hierarchy {
  HIERARCHY_NONE,
  HIERARCHY_V2,
  HIERARCHY_CPUACCT,
  HIERARCHY_CPU,
  HIERARCHY_MEMORY,
  HIERARCHY_PIDS,
  HIERARCHY_FREEZER
};

enum thread_state { THREAD_RUNNING, THREAD_RUNNABLE, THREAD_SLEEPING, THREAD_UNINTERRUPTIBLE, THREAD_STATES };

enum counter {
  COUNT_RING_FULL,
  COUNT_THREAD_TABLE_FULL,
  COUNT_PROCESS_TABLE_FULL,
  COUNT_PROBE_PREEMPTED,
  COUNT_THINNED,
  COUNT_BPF_NANOS,
  COUNTERS
};

// Where a probed function keeps the number of bytes asked for.
enum size_argument {
  SIZE_IN_FIRST,
  SIZE_IN_SECOND,
  SIZE_IN_THIRD,
  SIZE_FIRST_TIMES_SECOND,
  SIZE_IN_GO_FIRST,
  SIZE_OF_BUFFER_IN_THIRD  // a buffer for many objects, the first of which has its size in the fourth
};

// Written by the agent while the programs run.
struct settings {
  __u32 pid_namespace;  // inode number of the agent's
  __u32 hierarchy;
  __u32 generation;  // changes with the set of target cgroups
  // These spare a sample the lookups that cannot match, each of which would miss the cache.
  __u32 has_trees;
  __u32 has_filters;
  __u32 has_go;
  __u32 has_runtimes;
  __u32 has_thread_contexts;
  __u32 whole_node_target;
  __u32 wait_stack_budget;  // stacks a second for each place where a thread waits, before sampling sets in
  __u32 wake_sent;
  __u32 kernel_stack_bytes;
  __u64 ring_bytes;
};

// Ids are those of the agent's PID namespace, and inner ids those of the task's own.
struct identity {
  __u32 target;
  __u32 pid;
  __u32 tid;
  __u32 inner_pid;
  __u32 inner_tid;
  __u32 kernel_tid;  // the key of the thread table
  char comm[COMM_BYTES];
};

// A target that has the key with neither pid nor name takes only the processes that have a key.
struct process_filter_key {
  __u32 target;
  __u32 inner_pid;
  char name[COMM_BYTES];
};

struct go_process {
  __s32 g_offset;  // of the current goroutine's pointer, from the thread pointer; 0 if only a register has it
  __u32 uses_cgo;
  __u32 labels_offset;  // in a goroutine; 0 if the program never sets any
  __u32 labels_are_slice;
};

// Where a thread's pointer to its OpenTelemetry context is.
struct thread_context_place {
  __u64 offset;  // from the thread pointer, or with a module from the start of its block
  __u64 module;
  __s64 table;         // from the thread pointer, where the address of the thread's table of modules is
  __u64 entry_bytes;   // in the table of modules
  __u64 length_below;  // how far below the table its length is kept
};

struct thread_context {
  char trace[16];
  char span[8];
  char valid;
};

enum span_form { SPAN_NONE, SPAN_BYTES, SPAN_TEXT };

struct span_ids {
  char trace[32];
  char span[16];
  __u64 form;
};

// A thread's place in the Go runtime. All 0 outside Go.
struct go_context {
  __u64 stack_low;  // the user goroutine's stack
  __u64 stack_high;
  __u64 parked_pc;  // where it left that stack for the system stack
  __u64 parked_sp;
  __u64 parked_link;
  __u64 system_sp;  // where C code left the system stack to call back into Go
};

struct stack_hint_key {
  __u64 page;
  __u64 pid;
};

// The pages of a stack come first, and then the sample with the same stream and time.
struct stack_page {
  __u32 kind;
  __u32 size;
  __u64 stream;
  __u64 time;
  __u64 address;
  // `size` bytes follow
};

struct sample_record {
  __u32 kind;
  __u32 cpu;
  __u64 stream;
  __u64 time;
  struct identity who;
  __u64 weight;  // how many such events it stands for
  __u64 detail;  // an allocation's bytes, or a wait's site
  __u64 thread_pointer;
  __u64 registers[REGISTER_COUNT];  // as in unwind/registers.h; all 0 for a thread with no user side
  struct go_context go;
  struct span_ids span;
  __u64 hintable_top;  // where the copy ended, if a hint could have shortened it
  __u32 hinted;
  __u32 is_32_bit;
  __u32 kernel_frames;
  __u32 state;                            // for a wait's stack
  __u64 kernel_stack[MAX_KERNEL_FRAMES];  // only the frames in use are sent
};

// A thread's time off the CPU, from `since`. It is runnable from `woken`, if that is set.
struct wait_span {
  __u64 since;
  __u64 woken;
  __u32 state;
  __u32 site;
  __u32 weight;  // of its stack; 0 if none was taken
  __u32 cpu;
};

struct wait_record {
  __u32 kind;  // RECORD_WAIT, or RECORD_THREAD_END with no wait
  __u32 unused;
  __u64 time;
  struct identity who;
  struct wait_span wait;
  __u64 unreported_nanos[THREAD_STATES];  // all of the thread's short waits that had no record
};

struct thread_entry {
  struct wait_span wait;
  __u64 unreported_nanos[THREAD_STATES];
  __u64 epoch_start;
  __u64 code_start;
  __u64 code_size;
  struct identity who;
  __u32 site_counts[WAIT_SITES];
};

// One thread, as the agent's survey finds it. `still` has registers only if it waits and has no stack yet.
struct thread_report {
  struct wait_record thread;
  struct sample_record still;
};

struct exec_record {
  __u32 kind;
  __u32 pid;
  __u64 time;
};

struct probe_key {
  __u64 address;
  __u64 pid;
};

struct probe_site {
  __u16 size_argument;
  __u16 may_jump;    // to another probed function
  __u32 cost_nanos;  // what one hit takes from the target
};

// A probed process's recent rates, from which the chance of taking a stack follows.
struct allocation_meter {
  __u64 cost_nanos;
  __u64 epoch_start;
  __u64 calls;
  __u64 bytes;
  __u64 earlier_calls;
  __u64 earlier_bytes;
};
// NOLINTEND(modernize-*,performance-enum-size)

PODPROF_ASSERT_SIZE(struct stack_page, 32);
PODPROF_ASSERT_SIZE(struct sample_record, 864);
PODPROF_ASSERT_SIZE(struct wait_record, 120);
PODPROF_ASSERT_SIZE(struct thread_entry, 256);
