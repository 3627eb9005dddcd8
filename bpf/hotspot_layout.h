// Where HotSpot keeps the frames of a virtual thread that are not on a stack. Both sides compile this file.
#pragma once

// clang-format off
#include "runtime_records.h"
#include "interpreted_layout.h"
// clang-format on

// NOLINTBEGIN(modernize-*,performance-enum-size): this is C.
// Offsets are from the start of the object that their prefix names.
struct hotspot_layout {
  __u64 reference_base;
  __u32 reference_bytes, reference_shift;
  __u32 thread_stack_base, thread_carrier, thread_mounted;  // of a JavaThread
  __u32 mounted_continuation, continuation_chunk;
  __u32 chunk_parent, chunk_frames;
  // These fields count words. The frames end at `chunk_end`, less `chunk_arguments` in a JDK that has it.
  __u32 chunk_sp, chunk_end, chunk_arguments;
};

// The addresses between which one chunk has frames. A note lists these, the innermost first.
struct hotspot_chunk {
  __u64 sp, end;
};

enum {
  HOTSPOT_MAX_CHUNKS = 8,
  HOTSPOT_LINK_BYTES = 16,  // below a frame: its frame pointer, and the address to which it returns
  HOTSPOT_MAX_CHUNK_BYTES = 64 * 1024,  // so much of each is copied
};
// NOLINTEND(modernize-*,performance-enum-size)

BOTH_SIDES __u64 hotspot_reference(user_memory* memory, const struct hotspot_layout* at, __u64 address) {
  __u64 value = 0;
  if (at->reference_bytes == 8) {
    (void)read_user(memory, &value, 8, address);
    return value;
  }
  (void)read_user(memory, &value, 4, address);
  return value ? at->reference_base + (value << (at->reference_shift & 7)) : 0;
}

BOTH_SIDES void hotspot_read_chunk(user_memory* memory, const struct hotspot_layout* at, __u64 chunk,
                                   struct hotspot_chunk* found) {
  __u32 words = 0;
  (void)read_user(memory, &words, 4, chunk + at->chunk_sp);
  found->sp = chunk + at->chunk_frames + (__u64)words * 8;
  (void)read_user(memory, &words, 4, chunk + at->chunk_end);
  found->end = chunk + at->chunk_frames + (__u64)words * 8;
  if (!at->chunk_arguments) return;
  (void)read_user(memory, &words, 4, chunk + at->chunk_arguments);
  found->end -= (__u64)words * 8;
}
