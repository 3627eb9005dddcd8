// The kernel names its own addresses, which spares formatting all of /proc/kallsyms for each window.
#pragma once

#include "ring.h"

// Their longest names fit the iterator's buffer, which is one page in Linux 5.10.
enum { NAMES_PER_TURN = 7 };

__u64 kernel_addresses[KERNEL_NAME_BATCH];
__u32 kernel_address_count;
__u32 kernel_addresses_named;

// The tasks are only there to give it turns. The agent runs it until all addresses are named.
SEC("iter/task")
int name_kernel_addresses(struct bpf_iter__task* context) {
  static const char format[] = "%pB\n";
  if (!context->task) return 0;
  __u32 next = kernel_addresses_named;
  for (int i = 0; i < NAMES_PER_TURN && next < kernel_address_count; i++, next++) {
    __u64 address = kernel_addresses[next % KERNEL_NAME_BATCH];
    // With the buffer full, this turn's output is dropped and the turn comes again.
    if (bpf_seq_printf(context->meta->seq, format, sizeof(format), &address, sizeof(address)) != 0) return 0;
  }
  kernel_addresses_named = next;
  return 0;
}
