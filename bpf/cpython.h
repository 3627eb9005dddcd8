// Lists the Python frames of the current thread. runtimes/cpython/frames.cc does the same for a still one.
#pragma once

#include "cpython_layout.h"
#include "note.h"

enum {
  CPYTHON_ROUND = 32,  // loops nest in rounds, as the verifier checks each function once
  CPYTHON_NEWEST_THREADS = 8,
  CPYTHON_SEARCH_NANOS = 1000000000,
  CPYTHON_KNOWN_CODES = 32768,
  CPYTHON_NEW_CODES_IN_SAMPLE = 12,
  CPYTHON_OBJECT_BYTES = 256,
  CPYTHON_MAX_TABLE_BYTES = 16384,
};

// The note's words while they are being filled.
struct cpython_walk {
  struct cpython_entry entries[CPYTHON_MAX_ENTRIES];
  __u64 count, frame, cframe, new_codes;
  __u64 interpreter, thread, own_thread;
  __u64 has_subinterpreters;
  __u64 file, file_digest;  // of the last frame
};
_Static_assert(sizeof(struct cpython_walk) <= MAX_NOTE_BYTES, "a walk must fit in a note");

// A read of user memory costs far more than the bytes that it copies, so neighbouring fields come in one.
struct cpython_copies {
  struct cpython_layout layout;
  __u64 frame_size;
  __u8 frame[CPYTHON_FRAME_BYTES + 8];
  __u64 code[CPYTHON_CODE_BYTES / 8];
  __u64 tail[CPYTHON_TAIL_BYTES / 8];  // of a text
};
MAP(cpython_copies, PERCPU_ARRAY, __u32, struct cpython_copies, SAMPLE_KINDS);

struct cpython_thread {
  __u64 state;
  __u64 next_full_search;
};
MAP(cpython_threads, LRU_HASH, __u32, struct cpython_thread, 4096);  // by the kernel's thread id

// The code objects that the agent has been sent a copy of.
__u32 cpython_known_codes[CPYTHON_KNOWN_CODES];

#define CPYTHON_ENTER(kind)                                                    \
  struct sample_record* sample = draft_of(kind);                               \
  struct runtime_note* note = note_of(kind);                                   \
  struct cpython_copies* copies = bpf_map_lookup_elem(&cpython_copies, &kind); \
  if (!sample || !note || !copies) return 0;                                   \
  const struct cpython_layout* at __attribute__((unused)) = &copies->layout;   \
  struct cpython_walk* walk = (void*)note->words

static __always_inline __u64 cpython_frame_word(const struct cpython_copies* copies, __u64 offset) {
  return *(const __u64*)&copies->frame[offset & (CPYTHON_FRAME_BYTES - 8)];
}

static __always_inline __u8 cpython_frame_byte(const struct cpython_copies* copies, __u64 offset) {
  return copies->frame[offset & (CPYTHON_FRAME_BYTES - 1)];
}

static __always_inline __u64 cpython_code_word(const struct cpython_copies* copies, __u64 offset) {
  return copies->code[(offset - copies->layout.code_file) % CPYTHON_CODE_BYTES / 8];
}

// Before 3.13, any thread may run a subinterpreter in the state of the one that made it.
static __always_inline bool cpython_owns(const struct cpython_layout* at, const struct cpython_walk* walk,
                                         __u64 state, const struct sample_record* sample) {
  if (!walk->has_subinterpreters || !at->thread_has_cframe || !sample->stack_top)
    return cpython_is_thread(user_word(state + at->thread_id), sample->thread_pointer);
  __u64 sp = sample->registers[REGISTER_SP];
  return user_word(state + at->thread_frame) - sp < sample->stack_top - sp;
}

// A new thread's first state bears its creator's id, but has no frames.
static __always_inline bool cpython_begin(const struct cpython_layout* at, struct cpython_walk* walk,
                                          __u64 state, const struct sample_record* sample) {
  if (!cpython_owns(at, walk, state, sample)) return false;
  walk->own_thread = state;
  walk->cframe = walk->frame = user_word(state + at->thread_frame);
  if (at->thread_has_cframe) walk->frame = user_word(walk->cframe + at->cframe_frame);
  return walk->frame != 0;
}

// Returns whether the search goes on.
__noinline int cpython_search(__u32 kind) {
  CPYTHON_ENTER(kind);
  __u64 state = walk->thread;
  if (state) {
    walk->thread = user_word(state + at->thread_next);
    return !cpython_begin(at, walk, state, sample);
  }
  if (!walk->interpreter) return 0;
  walk->thread = user_word(walk->interpreter + at->interpreter_threads);
  walk->interpreter = user_word(walk->interpreter + at->interpreter_next);
  return 1;
}

__noinline int cpython_search_round(__u32 kind) {
  for (int i = 0; i < CPYTHON_NEWEST_THREADS; i++) {
    if (!cpython_search(kind)) return 0;
  }
  return 1;
}

// The C library's thread-local keys would find the state too, but their layout is each library's secret.
__noinline int cpython_find_thread(__u32 kind) {
  CPYTHON_ENTER(kind);
  struct cpython_thread thread = {};
  struct cpython_thread* known = bpf_map_lookup_elem(&cpython_threads, &sample->who.kernel_tid);
  if (known) thread = *known;
  walk->frame = walk->own_thread = 0;
  if (thread.state && cpython_begin(at, walk, thread.state, sample)) return 1;

  // A thread that never runs Python must not pay for the whole list at each sample.
  bool in_full = sample->time > thread.next_full_search;
  if (in_full) thread.next_full_search = sample->time + CPYTHON_SEARCH_NANOS;
  for (int round = 0; round < CPYTHON_MAX_THREADS / CPYTHON_NEWEST_THREADS; round++) {
    if (!cpython_search_round(kind) || !in_full) break;
  }
  thread.state = walk->own_thread;  // a thread of a pool keeps its state between requests, with no frames
  bpf_map_update_elem(&cpython_threads, &sample->who.kernel_tid, &thread, BPF_ANY);
  return walk->frame != 0;
}

// Goes on from where the last search stopped.
__noinline int cpython_find_next_state(__u32 kind) {
  CPYTHON_ENTER(kind);
  walk->frame = 0;
  for (int round = 0; round < CPYTHON_MAX_THREADS / CPYTHON_NEWEST_THREADS; round++) {
    if (!cpython_search_round(kind)) break;
  }
  return walk->frame != 0;
}

// A module's code is freed once it has run, and a short program is gone before the agent looks. So the names
// of a new code object go along with the sample. Returns whether they did.
static __always_inline int cpython_send_code(__u32 kind, __u64 code, __u64 name, __u64 file, __u64 lines) {
  CPYTHON_ENTER(kind);
  if (walk->new_codes++ >= CPYTHON_NEW_CODES_IN_SAMPLE || thinning() > 1) return 0;
  __u64 size = user_word(lines + at->bytes_size);
  size = at->bytes_data + (size < CPYTHON_MAX_TABLE_BYTES ? size : 0);
  __u64 stream = sample->stream, time = sample->time;
  return (send_range(stream, time, code, code + CPYTHON_OBJECT_BYTES) |
          send_range(stream, time, name, name + CPYTHON_OBJECT_BYTES) |
          send_range(stream, time, file, file + 2 * CPYTHON_OBJECT_BYTES) |
          send_range(stream, time, lines, lines + size)) == 0;
}

static __always_inline __u64 cpython_digest(struct cpython_copies* copies, __u64 text) {
  const struct cpython_layout* at = &copies->layout;
  __u64* tail = copies->tail;
  __builtin_memset(tail, 0, CPYTHON_TAIL_BYTES);
  __u64 length = user_word(text + at->text_length), size = length;
  barrier_var(size);
  if (size > CPYTHON_TAIL_BYTES) size = CPYTHON_TAIL_BYTES;
  bpf_probe_read_user(tail, size, (void*)text + at->text_ascii_data + length - size);
  return cpython_mix(cpython_mix(cpython_mix(cpython_mix(length, tail[0]), tail[1]), tail[2]), tail[3]);
}

static __always_inline void cpython_add(struct cpython_walk* walk, __u64 code, __u64 detail) {
  __u64 index = walk->count;
  barrier_var(index);
  if (index >= CPYTHON_MAX_ENTRIES) return;
  walk->entries[index] = (struct cpython_entry){code, detail};
  walk->count = index + 1;
}

// Returns whether there are more.
__noinline int cpython_take_frame(__u32 kind) {
  CPYTHON_ENTER(kind);
  __u64 frame = walk->frame;
  if (walk->count + 3 > CPYTHON_MAX_ENTRIES) return 0;
  __u64 size = copies->frame_size;
  barrier_var(size);
  if (size > sizeof(copies->frame) || bpf_probe_read_user(copies->frame, size, (void*)frame) != 0) return 0;
  if (at->frame_owner && cpython_frame_byte(copies, at->frame_owner) >= CPYTHON_FIRST_C_OWNER) {
    cpython_add(walk, 0, frame);
  } else {
    __u64 code = cpython_frame_word(copies, at->frame_code) & ~(__u64)CPYTHON_REFERENCE_TAGS;
    bpf_probe_read_user(copies->code, sizeof(copies->code), (void*)code + at->code_file);
    __u64 name = cpython_code_word(copies, at->code_name);
    if (!name) return 0;
    __u64 file = copies->code[0], lines = cpython_code_word(copies, at->code_lines);
    if (file != walk->file) walk->file_digest = cpython_digest(copies, walk->file = file);
    __u64 fingerprint = cpython_fingerprint(cpython_digest(copies, name), walk->file_digest, lines);
    __u64 hash = (code + (fingerprint << 20) + sample->who.pid) * 0x9e3779b97f4a7c15;
    __u32* known = &cpython_known_codes[(hash >> 32) % CPYTHON_KNOWN_CODES];
    if (*known != (__u32)(hash >> 16) && cpython_send_code(kind, code, name, file, lines))
      *known = hash >> 16;

    __u64 start = at->code_instructions ? code + at->code_instructions : 0;
    cpython_add(walk, code,
                fingerprint << 32 | (__u32)(cpython_frame_word(copies, at->frame_instruction) - start));
    if (at->frame_is_entry && cpython_frame_byte(copies, at->frame_is_entry)) {
      cpython_add(walk, 0, walk->cframe);
      walk->cframe = user_word(walk->cframe + at->cframe_previous);
    }
  }
  walk->frame = cpython_frame_word(copies, at->frame_previous);
  return walk->frame != 0;
}

__noinline int cpython_take_round(__u32 kind) {
  for (int i = 0; i < CPYTHON_ROUND; i++) {
    if (!cpython_take_frame(kind)) return 0;
  }
  return 1;
}

__noinline int read_cpython(__u32 kind) {
  CPYTHON_ENTER(kind);
  const struct cpython_layout* layout = layout_of(sample->who.pid);
  if (!layout) return 0;
  copies->layout = *layout;
  copies->frame_size = larger(larger(at->frame_previous, at->frame_code), at->frame_instruction) + 8;
  copies->frame_size = larger(copies->frame_size, larger(at->frame_owner, at->frame_is_entry) + 1);
  walk->count = walk->new_codes = walk->file = walk->thread = 0;
  walk->interpreter = user_word(at->runtime + at->runtime_interpreters);
  walk->has_subinterpreters = user_word(walk->interpreter + at->interpreter_next);
  for (int state = 0; state < CPYTHON_MAX_STATES; state++) {
    if (!(walk->has_subinterpreters ? cpython_find_next_state(kind) : cpython_find_thread(kind))) break;
    if (walk->has_subinterpreters) cpython_add(walk, 0, CPYTHON_STATE);
    for (int round = 0; round < CPYTHON_ROUND; round++) {
      if (!cpython_take_round(kind)) break;
    }
    if (walk->frame || !walk->has_subinterpreters) break;
  }
  if (walk->frame) {
    cpython_add(walk, 0, CPYTHON_CUT);
    bpf_map_delete_elem(&cpython_threads, &sample->who.kernel_tid);  // the state may have been freed
  }
  return walk->count * sizeof(struct cpython_entry);
}
