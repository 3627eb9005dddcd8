#pragma once

#include "task.h"

// 0 if it cannot be read.
static __always_inline __u64 user_word(__u64 address) {
  __u64 word;
  bpf_probe_read_user(&word, sizeof(word), (void*)address);
  return word;
}

// unwind/thread_local.cc reads the same for a thread that lies still.
static __always_inline __u64 thread_local_word(const struct thread_local_place* place, __u64 thread_pointer) {
  __u64 base = thread_pointer;
  if (place->module) {
    // glibc lengthens a thread's table only when the thread first uses the module.
    __u64 table = user_word(base + place->table);
    if (place->module > user_word(table - place->length_below)) return 0;
    base = user_word(table + place->module * place->entry_bytes);
  }
  return user_word(base + place->offset);
}
