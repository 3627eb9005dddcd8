// The ring buffer to the agent, and the counters of what did not fit.
#pragma once

// clang-format off
#include "kernel_types.h"
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
// clang-format on

#include "records.h"

#define MAP(name, map_type, key_type, value_type, entries) \
  struct {                                                 \
    __uint(type, BPF_MAP_TYPE_##map_type);                 \
    __type(key, key_type);                                 \
    __type(value, value_type);                             \
    __uint(max_entries, entries);                          \
  } name SEC(".maps")

static __always_inline __u64 larger(__u64 a, __u64 b) { return a > b ? a : b; }

struct settings settings;

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 4096);  // the agent sets the size
} ring SEC(".maps");

MAP(counters, PERCPU_ARRAY, __u32, __u64, COUNTERS);

static __always_inline void count(__u32 counter, __u64 amount) {
  __u64* value = bpf_map_lookup_elem(&counters, &counter);
  if (value) __sync_fetch_and_add(value, amount);
}

static __always_inline __u64 ring_backlog(void) { return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA); }

// The agent drains on a timer, as a wake-up costs more than a sample. It is woken only when the ring fills.
static __always_inline __u64 wake_flag(void) {
  if (settings.wake_sent || ring_backlog() < settings.ring_bytes / 8) return BPF_RB_NO_WAKEUP;
  settings.wake_sent = 1;
  return BPF_RB_FORCE_WAKEUP;
}

// While the agent lags, one event in this many is kept, and weighs that much more.
static __always_inline __u32 thinning(void) {
  __u64 free = settings.ring_bytes - ring_backlog();
  if (free > settings.ring_bytes / 2) return 1;
  if (free > settings.ring_bytes / 4) return 4;
  return free > settings.ring_bytes / 8 ? 16 : 64;
}

// Decides on an event whose stack is wanted once in `one_in` times. Returns its weight, or 0 to skip it.
static __always_inline __u64 draw(__u32 one_in) {
  if (one_in > 1 && bpf_get_prandom_u32() % one_in != 0) return 0;
  __u32 extra = thinning();
  if (extra > 1 && bpf_get_prandom_u32() % extra != 0) {
    count(COUNT_THINNED, 1);
    return 0;
  }
  return (__u64)one_in * extra;
}
