// A virtual thread that resumes gets its frames back a few at a time. This copies those that are still in the
// heap, where they may change or move before the agent looks.
#pragma once

// clang-format off
#include "note.h"
#include "hotspot_layout.h"
// clang-format on

enum { MAX_JAVA_STACK_BYTES = 1 << 30 };

// The JavaThread of each carrier, by the kernel's thread id, for when C code has the register.
MAP(java_carriers, LRU_HASH, __u32, __u64, 1024);

// The virtual thread that the current thread runs, or 0.
__noinline __u64 mounted_java_thread(__u32 kind) {
  struct sample_record* sample = draft_of(kind);
  const struct hotspot_layout* at = sample ? layout_of(sample->who.pid) : 0;
  if (!at) return 0;
  __u64 thread = sample->registers[JAVA_THREAD_REGISTER];
  __u64* known = bpf_map_lookup_elem(&java_carriers, &sample->who.kernel_tid);
  if (user_word(thread + at->thread_stack_base) - sample->registers[REGISTER_SP] > MAX_JAVA_STACK_BYTES) {
    if (!known) return 0;
    thread = *known;
  }
  __u64 mounted = user_word(user_word(thread + at->thread_mounted));
  if (!mounted || mounted == user_word(user_word(thread + at->thread_carrier))) return 0;
  if (!known || *known != thread)
    bpf_map_update_elem(&java_carriers, &sample->who.kernel_tid, &thread, BPF_ANY);
  return mounted;
}

__noinline int read_hotspot(__u32 kind) {
  __u64 mounted = mounted_java_thread(kind);
  struct sample_record* sample = draft_of(kind);
  struct runtime_note* note = note_of(kind);
  const struct hotspot_layout* at = mounted && sample ? layout_of(sample->who.pid) : 0;
  if (!at || !note) return 0;
  __u64 continuation = hotspot_reference(0, at, mounted + at->mounted_continuation);
  __u64 chunk = hotspot_reference(0, at, continuation + at->continuation_chunk);
  struct hotspot_chunk* found = (void*)note->words;
  int count = 0;
#pragma nounroll
  for (; chunk && count < HOTSPOT_MAX_CHUNKS; count++, found++) {
    hotspot_read_chunk(0, at, chunk, found);
    __u64 end =
        found->end < found->sp + HOTSPOT_MAX_CHUNK_BYTES ? found->end : found->sp + HOTSPOT_MAX_CHUNK_BYTES;
    if (send_range(sample->stream, sample->time, found->sp - HOTSPOT_LINK_BYTES, end) != 0) return 0;
    chunk = hotspot_reference(0, at, chunk + at->chunk_parent);
  }
  return chunk ? 0 : count * sizeof(*found);
}
