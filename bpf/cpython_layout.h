// Where a CPython process keeps its frames, and how BPF reports them. Both sides compile this file.
#pragma once

#include "runtime_records.h"

// NOLINTBEGIN(modernize-*,performance-enum-size): this is C.
// Offsets are from the start of the struct that their prefix names. 0 stands for a field that a version
// lacks, where a comment says that it may.
struct cpython_layout {
  __u64 runtime;  // the address of _PyRuntime
  __u16 runtime_interpreters;
  __u16 interpreter_next;
  __u16 interpreter_threads;
  __u16 thread_next;
  __u16 thread_id;
  __u16 thread_frame;  // or, with thread_has_cframe, the record on the C stack that points to it
  __u16 thread_has_cframe;
  __u16 cframe_frame;
  __u16 cframe_previous;
  __u16 frame_previous;
  __u16 frame_code;
  __u16 frame_instruction;
  __u16 frame_is_entry;  // only in 3.11
  __u16 frame_owner;     // from 3.12 on
  __u16 code_name;       // qualified from 3.11 on
  __u16 code_file;
  __u16 code_lines;
  __u16 code_first_line;
  __u16 code_instructions;  // from 3.11 on; before, frames hold an index and not a pointer
  __u16 bytes_size;
  __u16 bytes_data;
  __u16 text_length;
  __u16 text_state;
  __u16 text_kind_shift;  // of the state's bits: 3 for the width, then compact, then ASCII
  __u16 text_ascii_data;
  __u16 text_other_data;
};

// A note lists these, leaf first. One with no code says that the frames before it run in the C frame that
// holds the address `detail`, or with CPYTHON_CUT that the rest could not be read. In a process with
// several interpreters a thread has a state in each that it has entered, and CPYTHON_STATE begins each one's.
struct cpython_entry {
  __u64 code;
  __u64 detail;  // the code's fingerprint in the high half, and the instruction's offset or index in the low
};

enum {
  CPYTHON_CUT = 1,
  CPYTHON_STATE = 2,
  CPYTHON_MAX_STATES = 4,
  CPYTHON_MAX_ENTRIES = 1016,
  CPYTHON_MAX_THREADS = 2048,
  CPYTHON_FIRST_C_OWNER = 3,  // frames with such an owner lie on the C stack, and run no code
  CPYTHON_REFERENCE_TAGS = 3,
  CPYTHON_TAIL_BYTES = 32,
  CPYTHON_FRAME_BYTES = 128,  // every field that is read begins within these
  CPYTHON_CODE_BYTES = 32,    // from the field for the file to that for the line table
};
// NOLINTEND(modernize-*,performance-enum-size)

// A new code object often gets the address of a freed one, and so do its strings. Its fingerprint therefore
// mixes the last bytes of its name and of its file's, each as four words, with the address of its line table.
static inline __u64 cpython_mix(__u64 digest, __u64 word) {
  digest = (digest ^ word) * 0x9e3779b97f4a7c15;
  return digest ^ digest >> 32;
}

static inline __u64 cpython_fingerprint(__u64 name_digest, __u64 file_digest, __u64 lines) {
  return cpython_mix(cpython_mix(name_digest, lines), file_digest) >> 32;
}

// A thread's id is the address of the C library's record of it. That is its thread pointer on x86-64, and
// lies just below it on arm64.
static inline bool cpython_is_thread(__u64 id, __u64 thread_pointer) { return thread_pointer - id < 4096; }
