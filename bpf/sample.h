// Takes one sample of the current task: who it is, its kernel stack, its registers and its user stacks.
#pragma once

#include "go_stack.h"
#include "runtimes.h"
#include "spans.h"
#include "targets.h"

__noinline int send_user_stacks(__u32 kind) {
  struct task_struct* task = current_task();
  struct sample_record* sample = draft_of(kind);
  if (!sample || sample->user_side != USER_SIDE_PRESENT) return 0;
  __u64 sp = sample->registers[REGISTER_SP];
  __u64 fp = sample->registers[REGISTER_FP];

  __u64 signal_base = TASK_READ(CURRENT_IS_TYPED, task, sas_ss_sp);
  __u64 signal_size = TASK_READ(CURRENT_IS_TYPED, task, sas_ss_size);
  if (sp - signal_base < signal_size) {
    if (send_stack(sample, sp, signal_base + signal_size) != 0) return -1;
    __u64 frame = find_signal_frame(signal_base, signal_base + signal_size);
    sp = user_word(frame + SIGNAL_FRAME_SP);
    fp = user_word(frame + SIGNAL_FRAME_FP);
    if (!sp) return 0;
  }

  struct go_process* go = settings.has_go ? bpf_map_lookup_elem(&go_processes, &sample->who.pid) : 0;
  if (go) {
    bool uses_cgo = go->uses_cgo;
    __u64 g = go->g_offset ? user_word(sample->thread_pointer + go->g_offset)
                           : sample->registers[REGISTER_GOROUTINE];
    if (g && go->labels_offset) {
      __u64 user = user_goroutine(user_word(g + G_M));
      if (user) read_go_labels(kind, user_word(user + go->labels_offset), go->labels_are_slice);
    }
    if (g) return send_go_stacks(sample, g, uses_cgo, sp, fp);
  }
  return send_native_stack(sample, sp);
}

// A title can change with each request, so it is copied with the sample. A command line is left alone.
__noinline int send_title(__u32 kind) {
  struct sample_record* sample = draft_of(kind);
  char last[2];
  if (!sample || !sample->arguments_end) return 0;
  if (bpf_probe_read_user(last, sizeof(last), (void*)sample->arguments_end - sizeof(last)) != 0 ||
      ARGUMENTS_END_AS_GIVEN(last))
    return 0;
  send_range(sample->stream, sample->time, sample->arguments_end - sizeof(last), sample->arguments_end);
  return send_range(sample->stream, sample->time, sample->arguments_start,
                    sample->arguments_start + TITLE_BYTES);
}

__noinline int fill_draft(__u32 kind, __u32 target, __u64 time) {
  struct task_struct* task = current_task();
  struct sample_record* sample = draft_of(kind);
  if (!sample) return 0;
  __builtin_memset(sample, 0, __builtin_offsetof(struct sample_record, kernel_stack));
  sample->kind = kind;
  sample->cpu = bpf_get_smp_processor_id();
  sample->stream = (__u64)sample->cpu << 8 | kind;
  sample->time = time;
  identify(CURRENT_IS_TYPED, task, target, &sample->who);
  read_user_side(CURRENT_IS_TYPED, task, sample);
  return 0;
}

static __always_inline struct sample_record* begin_sample(__u32 kind, __u32 target, __u64 time,
                                                          __u64 weight) {
  fill_draft(kind, target, time);
  struct sample_record* sample = draft_of(kind);
  if (sample) sample->weight = weight;
  return sample;
}

static __always_inline void add_kernel_stack(void* context, struct sample_record* sample) {
  long bytes = bpf_get_stack(context, sample->kernel_stack, sizeof(sample->kernel_stack), 0);
  sample->kernel_frames = bytes > 0 ? bytes / sizeof(__u64) : 0;
}

// Returns -1 if the ring had no room for it.
__noinline int send_sample(__u32 kind) {
  struct sample_record* sample = draft_of(kind);
  if (!sample) return -1;
  if (settings.has_thread_contexts) read_thread_context(kind);
  int status = send_user_stacks(kind);
  if (status == 0 && settings.has_runtimes) status = send_runtime_note(kind);
  if (status == 0) status = send_title(kind);
  __u64 frames = sample->kernel_frames;
  if (frames > MAX_KERNEL_FRAMES) return -1;
  __u64 size = __builtin_offsetof(struct sample_record, kernel_stack) + frames * sizeof(__u64);
  if (status == 0) status = bpf_ringbuf_output(&ring, sample, size, wake_flag());
  // The meters of alloc and heap count all of their time.
  if (kind != RECORD_ALLOCATION && kind != RECORD_HEAP_BLOCK)
    count(COUNT_BPF_NANOS, bpf_ktime_get_ns() - sample->time);
  return status == 0 ? 0 : -1;
}
