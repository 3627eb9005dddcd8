// Takes the stacks of a sample of the blocks that allocation functions return, and forgets each as it is
// freed.
#pragma once

#include "alloc.h"
#include "heap_records.h"

// A call that has not returned by then was left in another way, or its probes were taken out.
enum { LONGEST_CALL_NANOS = 100000000 };

// A thread's outermost call of an allocation function.
struct open_call {
  __u64 sp, time, bytes, weight, result_at, slot;
};

// The agent sets these sizes.
MAP(heap_sites, HASH, struct probe_key, struct heap_site, 1);
MAP(sampled_blocks, HASH, struct probe_key, struct sampled_block, 1);
MAP(open_calls, LRU_HASH, __u64, struct open_call, 1);
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct allocation_meter);
  __uint(max_entries, 1);
} heap_meters SEC(".maps");
struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 65536);
} heap_overruns SEC(".maps");
MAP(heap_clocks, ARRAY, __u32, struct thread_clock, THREAD_CLOCKS);

__noinline int meter_heap_hit(__u32 slot, __u32 trap_nanos, __u64 start) {
  return charge_hit(&heap_meters, &heap_clocks, &heap_overruns, slot, trap_nanos, start);
}

static __always_inline void forget_block(const struct probe_key* block) {
  // A lookup takes no lock, and nearly always misses.
  if (bpf_map_lookup_elem(&sampled_blocks, block)) bpf_map_delete_elem(&sampled_blocks, block);
}

static __always_inline void open_call(const struct pt_regs* at, const struct heap_site* site, __u64 now) {
  __u32 slot = site->slot;
  __u64 thread = bpf_get_current_pid_tgid();
  struct allocation_meter* meter = bpf_map_lookup_elem(&heap_meters, &slot);
  struct open_call* outer = bpf_map_lookup_elem(&open_calls, &thread);
  if (!meter || (outer && at->sp < outer->sp && now - outer->time < LONGEST_CALL_NANOS)) return;
  struct open_call call = {.sp = at->sp, .time = now, .slot = slot};
  call.bytes = requested_bytes(at, site->size_argument);
  if (call.bytes > 0 && call.bytes <= LARGEST_ALLOCATION)
    call.weight = draw(sampling_interval(meter, call.bytes, now));
  if (site->actions & STORES_BLOCK) call.result_at = call_argument(at, 0);
  if (outer) {
    *outer = call;
  } else {
    bpf_map_update_elem(&open_calls, &thread, &call, BPF_ANY);
  }
}

SEC("uprobe")
int on_heap_call(struct pt_regs* at) {
  __u64 now = bpf_ktime_get_ns();
  struct probe_key key = {.address = at->pc, .pid = current_pid()};
  struct heap_site* site = bpf_map_lookup_elem(&heap_sites, &key);
  if (!site) return 0;
  key.address = call_argument(at, 0);
  if (site->actions & FREES_FIRST) forget_block(&key);
  if (site->actions & (RETURNS_BLOCK | STORES_BLOCK)) open_call(at, site, now);
  meter_heap_hit(site->slot, site->trap_nanos, now);
  return 0;
}

static __always_inline void sample_block(const struct probe_key* key, __u64 bytes, __u64 weight, __u64 now) {
  __u32 target = current_target(), zero = 0;
  volatile __u32* in_use = bpf_map_lookup_elem(&draft_in_use, &zero);
  if (!target || !in_use) return;
  if (*in_use) {
    count(COUNT_PROBE_PREEMPTED, 1);
    return;
  }
  *in_use = 1;
  struct sampled_block block = {now, bytes};
  struct sample_record* sample = begin_sample(RECORD_HEAP_BLOCK, target, now, weight);
  if (sample) {
    sample->detail = key->address;
    sample->registers[REGISTER_PC] -= 1;  // into the call, as the next instruction may be on another line
    if (bpf_map_update_elem(&sampled_blocks, key, &block, BPF_ANY) != 0 ||
        send_sample(RECORD_HEAP_BLOCK) != 0) {
      bpf_map_delete_elem(&sampled_blocks, key);
      count(COUNT_RING_FULL, 1);
    }
  }
  *in_use = 0;
}

SEC("uretprobe")
int on_heap_return(struct pt_regs* at) {
  __u64 thread = bpf_get_current_pid_tgid();
  struct open_call* call = bpf_map_lookup_elem(&open_calls, &thread);
  if (!call || call->sp == 0 || at->sp < call->sp) return 0;
  call->sp = 0;
  __u64 now = bpf_ktime_get_ns(), result = first_go_argument(at);  // which is where C leaves its result
  struct probe_key key = {.address = result, .pid = current_pid()};
  if (call->result_at) key.address = (__u32)result == 0 ? user_word(call->result_at) : 0;
  // Whatever lay there has been freed, if only in a way that has no probe.
  forget_block(&key);
  if (key.address && call->weight) sample_block(&key, call->bytes, call->weight, now);
  meter_heap_hit(call->slot, 0, now);
  return 0;
}
