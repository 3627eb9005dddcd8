// Runs the reader that a process's runtime has asked for.
#pragma once

#include "cpython.h"
#include "hotspot.h"
#include "php.h"
#include "ruby.h"
#include "v8.h"

// Returns -1 if the ring is full. Inlined, as a program may be only eight calls deep.
static __always_inline int send_runtime_note(__u32 kind) {
  struct sample_record* sample = draft_of(kind);
  struct runtime_note* note = note_of(kind);
  if (!sample || !note || sample->user_side != USER_SIDE_PRESENT) return 0;
  struct runtime_process* process = bpf_map_lookup_elem(&runtime_processes, &sample->who.pid);
  if (!process) return 0;

  // A reader fills the note's words and returns their size in bytes.
  __u64 size = 0;
  if (process->reader == READER_CPYTHON) size = read_cpython(kind);
  if (process->reader == READER_V8) size = read_v8(kind);
  if (process->reader == READER_PHP) size = read_php(kind);
  if (process->reader == READER_RUBY) size = read_ruby(kind);
  if (process->reader == READER_HOTSPOT) size = read_hotspot(kind);
  barrier_var(size);
  if (size == 0 || size > MAX_NOTE_BYTES) return 0;
  note->header = (struct stack_page){
      .kind = RECORD_RUNTIME_NOTE, .size = size, .stream = sample->stream, .time = sample->time};
  return bpf_ringbuf_output(&ring, note, sizeof(note->header) + size, BPF_RB_NO_WAKEUP) == 0 ? 0 : -1;
}
