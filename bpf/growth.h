// Takes the stacks of a sample of page faults, and forgets a sampled page when it faults again.
#pragma once

#include "growth_records.h"
#include "sample.h"

enum { ANONYMOUS_PAGES = 1, FAULT_EPOCH_NANOS = 1000000000 };

// The kernel's bpf_perf_event_data, which is part of its user-space interface.
struct fault_event {
  struct pt_regs registers;
  __u64 period, address;
};

// One CPU's recent faults.
struct fault_rate {
  __u64 epoch_start, faults, earlier_faults;
};

MAP(growth_settings, ARRAY, __u32, struct growth_settings, 1);
MAP(fault_rates, PERCPU_ARRAY, __u32, struct fault_rate, 1);
MAP(resident_memory, LRU_HASH, __u32, struct resident_memory, 1);  // the agent sets these two sizes
MAP(sampled_pages, HASH, struct sampled_page_key, __u64, 1);

static __always_inline __s64 anonymous_pages(struct mm_struct* mm) {
  // Ask only about types that every kernel has. libbpf looks for any other in the modules, which takes
  // SYS_ADMIN.
  struct mm_struct___shared* old = (void*)mm;
  if (bpf_core_field_exists(old->rss_stat.count))
    return BPF_CORE_READ(old, rss_stat.count[ANONYMOUS_PAGES].counter);
  return BPF_CORE_READ(mm, rss_stat[ANONYMOUS_PAGES].count);
}

// The pages that the fault has mapped, or 0 for the first that is seen of a program. Only the jump in the
// process's count tells that it was a huge page.
__noinline __u32 pages_of_fault(__u32 pid, __u32 huge_pages) {
  struct mm_struct* mm = BPF_CORE_READ((struct task_struct*)bpf_get_current_task(), mm);
  __s64 pages = anonymous_pages(mm);
  struct resident_memory* known = bpf_map_lookup_elem(&resident_memory, &pid);
  if (!known || known->address_space != (__u64)mm) {
    struct resident_memory first = {(__u64)mm, bpf_ktime_get_ns(), pages, pages};
    bpf_map_update_elem(&resident_memory, &pid, &first, BPF_ANY);
    return 0;
  }
  __s64 jump = pages - known->pages;
  if (jump != 0) known->pages = pages;
  return jump >= huge_pages - huge_pages / 8 ? huge_pages : 1;
}

// Once in how many faults one is sampled. It depends only on the past, so weights are unbiased.
static __always_inline __u32 fault_interval(__u32 stacks_per_second) {
  __u32 zero = 0;
  struct fault_rate* rate = bpf_map_lookup_elem(&fault_rates, &zero);
  if (!rate) return 1;
  __u64 interval = larger(1, larger(rate->faults++, rate->earlier_faults) / stacks_per_second);
  // The clock costs as much as all the rest, so a storm of faults looks at it seldom.
  if (interval > 64 && rate->faults % 16 != 0) return interval;
  __u64 now = bpf_ktime_get_ns();
  if (now - rate->epoch_start > FAULT_EPOCH_NANOS) {
    rate->earlier_faults = rate->faults / ((now - rate->epoch_start) / FAULT_EPOCH_NANOS);
    rate->faults = 0;
    rate->epoch_start = now;
  }
  return interval;
}

// Runs once the fault has been handled.
SEC("perf_event")
int on_page_fault(struct fault_event* event) {
  __u32 target = current_target(), zero = 0;
  struct growth_settings* chosen = target ? bpf_map_lookup_elem(&growth_settings, &zero) : 0;
  if (!chosen) return 0;
  __u64 page_bytes = chosen->page_bytes;
  struct sampled_page_key key = {.pid = current_pid()};
  __u64 seen = pages_of_fault(key.pid, page_bytes / sizeof(__u64));
  __u64 pages = larger(seen, 1);
  key.address = event->address & ~(pages * page_bytes - 1);
  // The page was given back, and whoever took it then no longer holds it.
  if (bpf_map_lookup_elem(&sampled_pages, &key)) bpf_map_delete_elem(&sampled_pages, &key);

  __u64 interval = fault_interval(chosen->stacks_per_second);
  // The agent learns of a process by its first sample, and by each huge page of the small ones that it
  // replaces.
  __u64 weight = seen == 1 ? draw(interval) : 1;
  if (!weight) return 0;
  __u64 now = bpf_ktime_get_ns();
  struct sample_record* sample = begin_sample(RECORD_PAGE_FAULT, target, now, weight * pages * page_bytes);
  if (!sample) return 0;
  sample->detail = key.address;
  sample->state = pages > 1;
  if (bpf_map_update_elem(&sampled_pages, &key, &now, BPF_ANY) != 0 || send_sample(RECORD_PAGE_FAULT) != 0) {
    bpf_map_delete_elem(&sampled_pages, &key);
    count(COUNT_RING_FULL, 1);
  }
  return 0;
}
