// Copies the used part of the current task's stacks to the ring.
#pragma once

#include "registers.h"

// Where stacks end, as the agent has learned by unwinding them.
MAP(stack_hints, LRU_HASH, struct stack_hint_key, __u64, 2048);

static __always_inline int send_bytes(__u64 stream, __u64 time, __u64 address, __u64 size, const __u64 room) {
  struct stack_page* page = bpf_ringbuf_reserve(&ring, sizeof(*page) + room, 0);
  if (!page) return -1;
  *page = (struct stack_page){
      .kind = RECORD_STACK_PAGE, .size = size, .stream = stream, .time = time, .address = address};
  if (bpf_probe_read_user(page + 1, size, (void*)address) == 0) {
    bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
  } else {
    bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);  // a page that the program never touched
  }
  return 0;
}

// Sends from `address` to the end of its page or to `end`. Reservations must have a constant size.
__noinline int send_page(__u64 stream, __u64 time, __u64 address, __u64 end) {
  __u64 size = STACK_PAGE_BYTES - address % STACK_PAGE_BYTES;
  if (size > end - address) size = end - address;
  barrier_var(size);
  if (size <= 512) return send_bytes(stream, time, address, size, 512);
  if (size <= 2048) return send_bytes(stream, time, address, size, 2048);
  if (size <= STACK_PAGE_BYTES) return send_bytes(stream, time, address, size, STACK_PAGE_BYTES);
  return 0;
}

// Page by page, since one absent page fails a whole read. Of a range that is too large, the two ends. Returns
// -1 if the ring is full.
__noinline int send_range(__u64 stream, __u64 time, __u64 address, __u64 end) {
  for (int page = 0; page <= MAX_STACK_BYTES / STACK_PAGE_BYTES && address < end; page++) {
    if (send_page(stream, time, address, end) != 0) return -1;
    address = (address | (STACK_PAGE_BYTES - 1)) + 1;
    if (page + 1 == (MAX_STACK_BYTES - OUTER_STACK_BYTES) / STACK_PAGE_BYTES)
      address = larger(address, (end - OUTER_STACK_BYTES) & -STACK_PAGE_BYTES);
  }
  return 0;
}

static __always_inline int send_stack(struct sample_record* sample, __u64 sp, __u64 top) {
  return send_range(sample->stream, sample->time, sp - RED_ZONE_BYTES, top);
}

// Where to end the copy. The only thread of a fork keeps the stack of the one that called it.
__noinline __u64 native_stack_top(__u64 sp) {
  struct task_struct* task = current_task();
  __u64 top = own_stack_top(CURRENT_IS_TYPED, task, sp);
  if (top) return top;
  __u64 size = thread_pointer(CURRENT_IS_TYPED, task) - sp;
  return sp + (size < MAX_STACK_BYTES ? size : MAX_STACK_BYTES);
}

static __always_inline int send_native_stack(struct sample_record* sample, __u64 sp) {
  __u64 top = native_stack_top(sp);
  if (sp == sample->registers[REGISTER_SP] && top - sp > 2 * STACK_PAGE_BYTES) {
    struct stack_hint_key key = {.page = sp / STACK_PAGE_BYTES, .pid = sample->who.pid};
    __u64* hint = bpf_map_lookup_elem(&stack_hints, &key);
    if (hint && *hint < top) {
      top = *hint;
      sample->hinted = 1;
    }
    sample->hintable_top = top;
  }
  return send_stack(sample, sp, top);
}
