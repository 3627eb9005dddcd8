// A Go thread has two stacks: its own, and that of the goroutine it runs.
#pragma once

#include "go_layout.h"
#include "stack.h"

enum { MAX_VDSO_FRAMES = 4, ABOVE_G0_BYTES = 64 };

MAP(go_processes, HASH, __u32, struct go_process, 2048);

__noinline __u64 user_goroutine(__u64 m) {
  __u64 g = user_word(m + M_CURG);
  if (g && user_word(g + G_M) == m) return g;
  g = user_word(m + M_CURG_BEFORE_1_25);
  return g && user_word(g + G_M) == m ? g : 0;
}

// Go calls the vDSO on the system stack without parking the goroutine. Only frame pointers lead back to it.
__noinline __u64 frame_pointer_within(__u64 fp, __u64 low, __u64 high) {
  for (int frame = 0; frame < MAX_VDSO_FRAMES && fp; frame++) {
    if (fp >= low && fp < high) return fp;
    fp = user_word(fp);
  }
  return 0;
}

// `g` is the current goroutine: the user's, or the system or signal stack's.
static __always_inline int send_go_stacks(struct sample_record* sample, __u64 g, bool uses_cgo, __u64 sp,
                                          __u64 fp) {
  struct go_context* go = &sample->go;
  __u64 m = user_word(g + G_M);
  __u64 g0 = user_word(m + M_G0);
  __u64 user = user_goroutine(m);
  if (user) {
    go->stack_low = user_word(user + G_STACK_LOW);
    go->stack_high = user_word(user + G_STACK_HIGH);
    go->parked_sp = user_word(user + G_SCHED_SP);
    go->parked_pc = user_word(user + G_SCHED_PC);
    if (HAS_LINK_REGISTER)
      go->parked_link =
          user_word(user + (user_word(m + M_CURG) == user ? G_SCHED_LINK : G_SCHED_LINK_BEFORE_1_25));
  }
  __u64 user_sp = sp;
  __u64 system_sp = sp;
  // Needed on the system stack too: a callback may have gone there again.
  go->system_sp = uses_cgo ? user_word(g0 + G_SCHED_SP) : 0;
  if (sp >= go->stack_low && sp < go->stack_high) {
    system_sp = go->system_sp;
  } else {
    user_sp = g == g0 ? 0 : frame_pointer_within(fp, go->stack_low, go->stack_high);
    if (!user_sp) user_sp = go->parked_sp;
  }
  if (user_sp && send_stack(sample, user_sp, go->stack_high) != 0) return -1;
  if (!system_sp) return 0;
  return send_stack(sample, system_sp,
                    uses_cgo ? native_stack_top(system_sp) : user_word(g0 + G_STACK_HIGH) + ABOVE_G0_BYTES);
}
