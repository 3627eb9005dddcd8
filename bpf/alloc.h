// Counts the calls of probed allocation functions, and takes the stacks of a sample of them.
#pragma once

#include "alloc_records.h"
#include "sample.h"

// An epoch has about this many stacks chosen by calls, and as many by bytes, so both totals are good.
enum { ALLOCATION_EPOCH_NANOS = 100000000, STACKS_PER_EPOCH = 30 };
enum { LONGEST_HIT_NANOS = 500000 };
// Larger requests fail, and would swamp the profile.
#define LARGEST_ALLOCATION (1ULL << 40)

// memalign leaves alignments up to this to malloc, as realloc does a null pointer.
enum { MALLOC_ALIGNMENT = 16 };

struct allocator_call {
  __u64 thread, pc, sp, return_address, bytes;
};

// A thread's last hit.
struct thread_clock {
  __u64 thread, generation, time, sleeps, preemptions;
  __u64 padding[3];  // to a cache line, as threads on other CPUs write theirs
};
enum { THREAD_CLOCKS = 256 };

MAP(probe_sites, HASH, struct probe_key, struct probe_site, 1);  // the agent sets these two sizes
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct allocation_meter);
  __uint(max_entries, 1);
} allocation_meters SEC(".maps");
// The slots of the meters that have passed their limit.
struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 65536);  // one page on any machine
} overruns SEC(".maps");
MAP(thread_clocks, ARRAY, __u32, struct thread_clock, THREAD_CLOCKS);
MAP(last_calls, PERCPU_ARRAY, __u32, struct allocator_call, 1);
// Probes can be preempted, and the next task on the CPU must not write over a half-sent draft.
MAP(draft_in_use, PERCPU_ARRAY, __u32, __u32, 1);

static __always_inline __u64 requested_bytes(const struct pt_regs* at, __u32 argument) {
  __u64 first = call_argument(at, 0), second = call_argument(at, 1), third = call_argument(at, 2);
  __u64 go_first = first_go_argument(at);
  barrier_var(first);
  barrier_var(second);
  barrier_var(third);
  barrier_var(go_first);
  if (argument == SIZE_IN_FIRST) return first;
  if (argument == SIZE_IN_SECOND) return second;
  if (argument == SIZE_IN_THIRD || argument == SIZE_OF_BUFFER_IN_THIRD) return third;
  return argument == SIZE_IN_GO_FIRST ? go_first : first * second;
}

// realloc(NULL, n) jumps to malloc. That leaves no frame by which the agent could tell it from a call of its
// own.
static __always_inline bool is_jump_from_allocator(const struct pt_regs* at, const struct probe_site* site,
                                                   __u64 bytes) {
  __u32 zero = 0;
  struct allocator_call* last = bpf_map_lookup_elem(&last_calls, &zero);
  if (!last) return false;
  __u64 thread = bpf_get_current_pid_tgid();
  bool jumped = thread == last->thread && at->sp == last->sp && bytes == last->bytes && at->pc != last->pc &&
                return_address(at) == last->return_address;
  last->thread = 0;
  if (site->tail_call == TAIL_CALL_ANY ||
      (!jumped && site->tail_call == TAIL_CALL_IF_PLAIN && call_argument(at, 0) <= MALLOC_ALIGNMENT)) {
    *last = (struct allocator_call){thread, at->pc, at->sp, return_address(at), bytes};
  }
  return jumped;
}

// Once in how many times a call of this size is sampled. It depends only on the past, so weights are
// unbiased.
static __always_inline __u32 sampling_interval(struct allocation_meter* meter, __u64 bytes, __u64 now) {
  if (now - meter->epoch_start > ALLOCATION_EPOCH_NANOS) {
    meter->epoch_start = now;
    meter->earlier_calls = meter->calls;
    meter->earlier_bytes = meter->bytes;
    meter->calls = meter->bytes = 0;
  }
  __u64 by_calls = larger(meter->calls++, meter->earlier_calls) / STACKS_PER_EPOCH;
  __u64 by_bytes = larger(meter->bytes, meter->earlier_bytes) / STACKS_PER_EPOCH / larger(bytes, 1);
  meter->bytes += bytes;
  return larger(1, by_calls < by_bytes ? by_calls : by_bytes);
}

static __always_inline void sample_call(struct pt_regs* at, const struct probe_site* site,
                                        struct allocation_meter* meter, __u64 now) {
  if (site->size_argument == SIZE_NONE) return;
  __u64 bytes = requested_bytes(at, site->size_argument);
  if (bytes > LARGEST_ALLOCATION || is_jump_from_allocator(at, site, bytes)) return;
  if (bytes == 0 && site->size_argument != SIZE_IN_FIRST) return;  // realloc as free, or Go's empty object

  __u64 weight = draw(sampling_interval(meter, bytes, now));
  __u32 target = weight ? current_target() : 0;
  __u32 zero = 0;
  volatile __u32* in_use = bpf_map_lookup_elem(&draft_in_use, &zero);
  if (!target || !in_use) return;
  if (*in_use) {
    count(COUNT_PROBE_PREEMPTED, 1);
    return;
  }
  *in_use = 1;
  struct sample_record* sample = begin_sample(RECORD_ALLOCATION, target, now, weight);
  if (sample) {
    sample->detail = bytes;
    if (send_sample(RECORD_ALLOCATION) != 0) count(COUNT_RING_FULL, 1);
  }
  *in_use = 0;
}

// Charges a hit that began at `start`, and times the thread's own work since its last one.
static __always_inline int charge_hit(void* meters, void* clocks, void* overrun_slots, __u32 slot,
                                      __u32 trap_nanos, __u64 start) {
  struct task_struct* task = (void*)bpf_get_current_task();
  __u64 thread = bpf_get_current_pid_tgid();
  __u32 index = (__u32)thread % THREAD_CLOCKS;
  struct allocation_meter* meter = bpf_map_lookup_elem(meters, &slot);
  struct thread_clock* last = bpf_map_lookup_elem(clocks, &index);
  if (!meter || !last) return 0;
  struct probe_counts* counts = &meter->counts;
  __u64 sleeps = BPF_CORE_READ(task, nvcsw), preemptions = BPF_CORE_READ(task, nivcsw);
  bool is_known = last->thread == thread && last->generation == meter->generation;
  if (is_known && sleeps != last->sleeps) {
    __sync_fetch_and_add(&counts->sleeps, 1);
  } else if (is_known && preemptions == last->preemptions) {
    __sync_fetch_and_add(&counts->timed_hits, 1);
    __sync_fetch_and_add(&counts->gap_nanos, start - last->time);
    __sync_fetch_and_add(&counts->timed_trap_nanos, trap_nanos);
  }
  __sync_fetch_and_add(&counts->hits, 1);
  __u64 end = bpf_ktime_get_ns();
  *last = (struct thread_clock){thread, meter->generation, end, sleeps, preemptions};
  // A program that was preempted did not run for all that time.
  __sync_fetch_and_add(&counts->cost_nanos,
                       trap_nanos + (end - start < LONGEST_HIT_NANOS ? end - start : LONGEST_HIT_NANOS));
  if (counts->cost_nanos > meter->cost_limit && !meter->overrun_time) {
    meter->overrun_time = end;
    bpf_ringbuf_output(overrun_slots, &slot, sizeof(slot), BPF_RB_FORCE_WAKEUP);
  }
  return 0;
}

__noinline int meter_hit(__u32 slot, __u32 trap_nanos, __u64 start) {
  return charge_hit(&allocation_meters, &thread_clocks, &overruns, slot, trap_nanos, start);
}

SEC("uprobe")
int on_allocation(struct pt_regs* at) {
  __u64 now = bpf_ktime_get_ns();
  struct probe_key key = {.address = at->pc, .pid = current_pid()};
  struct probe_site* site = bpf_map_lookup_elem(&probe_sites, &key);
  if (!site) return 0;
  __u32 slot = site->slot;
  struct allocation_meter* meter = bpf_map_lookup_elem(&allocation_meters, &slot);
  if (!meter) return 0;
  sample_call(at, site, meter, now);
  meter_hit(slot, site->trap_nanos, now);
  return 0;
}
