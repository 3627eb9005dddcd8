// What the agent tells BPF about a process with a managed runtime. Both sides compile this file.
#pragma once

#include "records.h"

// NOLINTBEGIN(modernize-*,performance-enum-size): this is C.
enum runtime_reader { READER_NONE, READER_CPYTHON, READER_V8, READER_PHP, READER_RUBY, READER_HOTSPOT };

enum { RUNTIME_LAYOUT_WORDS = 24, MAX_NOTE_BYTES = 16384 };

struct runtime_process {
  __u64 reader;
  __u64 layout[RUNTIME_LAYOUT_WORDS];  // a struct of the reader's own
};

// What a reader found on the heap. It comes before the sample with the same stream and time.
struct runtime_note {
  struct stack_page header;
  __u64 words[MAX_NOTE_BYTES / 8];  // only `header.size` bytes are sent
};
// NOLINTEND(modernize-*,performance-enum-size)
