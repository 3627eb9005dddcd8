// Times every wait of every target thread, and takes the stacks of a sample of them.
//
// A stack can only be taken as a wait begins, when its length is unknown. So each place where a thread
// waits has a budget of its own: a rare wait gets its stack however busy the thread is elsewhere.
#pragma once

#include "off_cpu_records.h"
#include "sample.h"

enum { WAIT_EPOCH_NANOS = 1000000000, SITE_WORDS = 24, COST_SAMPLING = 64 };

MAP(threads, HASH, __u32, struct thread_entry, 1);  // by the kernel's thread id; the agent sets the size
MAP(blank_thread, ARRAY, __u32, struct thread_entry, 1);  // too large for the BPF stack
MAP(report_drafts, PERCPU_ARRAY, __u32, struct thread_report, 1);
// Waits whose stack the agent wants again, as it came out cut: when each began, by thread.
MAP(stacks_to_retake, LRU_HASH, __u32, __u64, 1024);

// Stacks a second for each place where a thread waits, before sampling sets in.
__u32 wait_stack_budget;

static __always_inline __u64 state_bits(struct task_struct* task) {
  if (bpf_core_field_exists(task->__state)) return task->__state;
  return task->state;
}

static __always_inline __u32 waiting_state(__u64 bits) {
  if (bits == 0) return THREAD_RUNNABLE;
  return (bits & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE ? THREAD_UNINTERRUPTIBLE
                                                                               : THREAD_SLEEPING;
}

__noinline int track_thread(__u64 task_address, __u32 target, __u64 now, __u32 state) {
  struct task_struct* task = (void*)task_address;
  __u32 id = BPF_CORE_READ(task, pid), zero = 0;
  const struct thread_entry* blank = bpf_map_lookup_elem(&blank_thread, &zero);
  if (!blank) return 0;
  bool is_new = bpf_map_update_elem(&threads, &id, blank, BPF_NOEXIST) == 0;
  struct thread_entry* thread = bpf_map_lookup_elem(&threads, &id);
  if (!thread) count(COUNT_THREAD_TABLE_FULL, 1);
  if (!thread || !is_new) return 0;
  identify(false, task, target, &thread->who);
  if (state != THREAD_RUNNING)
    thread->wait = (struct wait_span){.since = now, .state = state, .site = WAIT_SITES};
  return 0;
}

static __always_inline void describe_thread(const struct thread_entry* thread, struct wait_record* record) {
  record->who = thread->who;
  for (int state = 0; state < THREAD_STATES; state++)
    record->unreported_nanos[state] = thread->unreported_nanos[state];
  record->wait = thread->wait;
}

// Written in place, as the BPF stack has no room for it.
static __always_inline long send_wait_record(__u32 kind, const struct thread_entry* thread, __u64 now) {
  struct wait_record* record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
  if (!record) return -1;
  record->kind = kind;
  record->time = now;
  describe_thread(thread, record);
  bpf_ringbuf_submit(record, wake_flag());
  return 0;
}

// Tells places apart by the registers, and by the nearest return addresses into the main program.
__noinline int wait_site(__u64 code_start, __u64 code_size) {
  __u64 sp;
  __u64 hash = read_place(saved_registers(CURRENT_IS_TYPED, current_task()), &sp);
  hash ^= sp << 20;
  __u64 words[SITE_WORDS];
  bpf_probe_read_user(words, sizeof(words), (void*)sp);
#pragma unroll
  for (int i = 0; i < SITE_WORDS; i++) {
    // All ones if the word points into the code. With a branch the verifier would follow 2^24 paths.
    __u64 word = without_signature(*(volatile __u64*)&words[i]);  // one at a time, or clang spills them all
    __s64 mask = (__s64)(((word - code_start) >> 1) - code_size / 2) >> 63;
    barrier_var(mask);
    hash += word & mask;
    barrier_var(hash);
  }
  // Site 0 is for preemption.
  return 1 + ((hash * 0x9e3779b97f4a7c15 >> 32) * (WAIT_SITES - 1) >> 32);
}

static __always_inline void begin_epoch(struct thread_entry* thread, struct task_struct* task, __u64 now) {
  thread->epoch_start = now;
  __builtin_memset(thread->site_counts, 0, sizeof(thread->site_counts));
  thread->code_start = BPF_CORE_READ(task, mm, start_code);
  thread->code_size = BPF_CORE_READ(task, mm, end_code) - thread->code_start;
}

static __always_inline void begin_wait(void* context, struct thread_entry* thread, __u32 state, __u64 now) {
  if (now - thread->epoch_start > WAIT_EPOCH_NANOS) begin_epoch(thread, (void*)bpf_get_current_task(), now);
  __u32 site =
      state == THREAD_RUNNABLE ? 0 : wait_site(thread->code_start, thread->code_size) & (WAIT_SITES - 1);
  __u32 seen = thread->site_counts[site]++;
  thread->wait =
      (struct wait_span){.since = now, .state = state, .site = site, .cpu = bpf_get_smp_processor_id()};
  __u64 weight = draw(1 + seen / wait_stack_budget);
  if (!weight) {
    if (seen % COST_SAMPLING == 0) count(COUNT_BPF_NANOS, (bpf_ktime_get_ns() - now) * COST_SAMPLING);
    return;
  }

  __u32 target = current_target();
  if (!target) {
    thread->wait.since = 0;
    return;
  }
  struct sample_record* sample = begin_sample(RECORD_WAIT_STACK, target, now, weight);
  if (!sample) return;
  sample->detail = site;
  sample->state = state;
  thread->who = sample->who;
  add_kernel_stack(context, sample);
  if (send_sample(RECORD_WAIT_STACK) == 0) thread->wait.weight = weight;
}

static __always_inline void end_wait(struct thread_entry* thread, __u64 now) {
  struct wait_span* wait = &thread->wait;
  if (!wait->since || now < wait->since) return;
  bool notable = wait->weight || now - wait->since >= LONG_WAIT_NANOS;
  if (!notable || send_wait_record(RECORD_WAIT, thread, now) != 0) {
    __u64 woken = wait->woken > wait->since && wait->woken < now ? wait->woken : now;
    thread->unreported_nanos[wait->state & (THREAD_STATES - 1)] += woken - wait->since;
    thread->unreported_nanos[THREAD_RUNNABLE] += now - woken;
  }
  wait->since = 0;
}

// For the current thread, whose return to the CPU was not seen. Not inlined, to spare the BPF stack.
__noinline int end_unseen_wait(__u32 id, __u64 now) {
  struct task_struct* task = (void*)bpf_get_current_task();
  struct thread_entry* thread = bpf_map_lookup_elem(&threads, &id);
  if (!thread) return 0;
  // Its wake-up tells how long it slept. If that was not seen either, the scheduler knows how long it has
  // run.
  __u64 ran = BPF_CORE_READ(task, se.sum_exec_runtime) - BPF_CORE_READ(task, se.prev_sum_exec_runtime);
  if (thread->wait.woken) end_wait(thread, thread->wait.woken);
  if (ran < now) end_wait(thread, now - ran);
  return 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64* arguments) {
  bool preempted = arguments[0];
  struct task_struct* previous = (void*)arguments[1];
  struct task_struct* next = (void*)arguments[2];
  __u64 now = 0;  // a bystander's switch does not pay for the clock

  __u32 id = next->pid;
  struct thread_entry* thread = id ? bpf_map_lookup_elem(&threads, &id) : 0;
  if (thread) end_wait(thread, now = bpf_ktime_get_ns());

  id = previous->pid;
  if (!id) return 0;
  __u64 bits = preempted ? 0 : state_bits(previous);
  thread = bpf_map_lookup_elem(&threads, &id);
  if (!thread) {
    __u64 mark = bystander_mark(id);
    if (*bystander_slot(id) == mark || bits & TASK_DEAD) return 0;
    __u32 target = current_target();
    if (!target) {
      *bystander_slot(id) = mark;
      return 0;
    }
    track_thread(bpf_get_current_task(), target, bpf_ktime_get_ns(), THREAD_RUNNING);
    thread = bpf_map_lookup_elem(&threads, &id);
    if (!thread) return 0;
  }
  if (!now) now = bpf_ktime_get_ns();
  if (thread->wait.since) end_unseen_wait(id, now);
  if (bits & TASK_DEAD) {
    send_wait_record(RECORD_THREAD_END, thread, now);
    bpf_map_delete_elem(&threads, &id);
  } else {
    begin_wait(arguments, thread, waiting_state(bits), now);
  }
  return 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(__u64* arguments) {
  __u32 id = ((struct task_struct*)arguments[0])->pid;
  struct thread_entry* thread = bpf_map_lookup_elem(&threads, &id);
  if (thread && thread->wait.since && !thread->wait.woken) thread->wait.woken = bpf_ktime_get_ns();
  return 0;
}

// The agent runs this over all tasks. It finds threads that were already waiting, and reports every open
// wait.
SEC("iter/task")
int survey_threads(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  __u32 zero = 0;
  struct thread_report* report = bpf_map_lookup_elem(&report_drafts, &zero);
  if (!task || !report) return 0;
  __u64 address = address_of(task);
  bool on_cpu = BPF_CORE_READ_BITFIELD_PROBED((struct task_struct*)address, on_cpu);  // its width varies
  __u32 id = task->pid;
  __u32 target = task->exit_state ? 0 : target_of(address);
  __u64 now = bpf_ktime_get_ns();
  if (target && !bpf_map_lookup_elem(&threads, &id)) {
    track_thread(address, target, now, on_cpu ? THREAD_RUNNING : waiting_state(state_bits(task)));
  }
  struct thread_entry* thread = bpf_map_lookup_elem(&threads, &id);
  if (!thread) return 0;

  // A thread that has passed to another target ends here, and the next survey finds it anew.
  if (thread->who.target != target) target = 0;
  __builtin_memset(report, 0, __builtin_offsetof(struct thread_report, still.kernel_stack));
  report->thread.kind = target ? RECORD_WAIT : RECORD_THREAD_END;
  report->thread.time = now;
  describe_thread(thread, &report->thread);
  if (on_cpu) report->thread.wait.since = 0;
  __u64 since = report->thread.wait.since;
  __u64* retake = bpf_map_lookup_elem(&stacks_to_retake, &id);
  if (target && since && (!report->thread.wait.weight || (retake && *retake == since))) {
    struct sample_record* still = &report->still;
    still->time = now;
    identify(false, (void*)address, target, &still->who);
    read_user_side(false, (void*)address, still);
    long bytes = bpf_get_task_stack(task, still->kernel_stack, sizeof(still->kernel_stack), 0);
    still->kernel_frames = bytes > 0 ? bytes / sizeof(__u64) : 0;
  }
  // When the reader's buffer is full, the task comes round again.
  if (bpf_seq_write(context->meta->seq, report, sizeof(*report)) == 0 && !target)
    bpf_map_delete_elem(&threads, &id);
  return 0;
}
