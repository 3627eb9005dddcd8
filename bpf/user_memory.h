#pragma once

#include "ring.h"

// 0 if it cannot be read.
static __always_inline __u64 user_word(__u64 address) {
  __u64 word;
  bpf_probe_read_user(&word, sizeof(word), (void*)address);
  return word;
}
