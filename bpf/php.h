// Lists the PHP frames of the current process.
#pragma once

// clang-format off
#include "interpreted.h"
#include "php_layout.h"
// clang-format on

enum {
  PHP_KNOWN_FUNCTIONS = 32768,
  PHP_NEW_FUNCTIONS_IN_SAMPLE = 32,
  PHP_STRING_BYTES = 512,
};

struct php_reader {
  struct php_walk walk;
  __u64 new_functions;
};
_Static_assert(sizeof(struct php_reader) <= sizeof((struct interpreted_note){}.walk), "php_reader");

// The functions whose names the agent has been sent.
__u32 php_known_functions[PHP_KNOWN_FUNCTIONS];

static __always_inline int php_send(const struct sample_record* sample, __u64 address, __u64 size) {
  return address ? send_range(sample->stream, sample->time, address, address + size) : 0;
}

// A request is over long before the agent looks, so a new function's names go along with the sample.
static __always_inline void php_send_names(const struct sample_record* sample, struct php_reader* reader) {
  const struct php_walk* walk = &reader->walk;
  __u64 hash = mix_into(walk->names.digest, sample->who.pid);
  __u32* known = &php_known_functions[(hash >> 32) % PHP_KNOWN_FUNCTIONS];
  if (*known == (__u32)hash || reader->new_functions++ >= PHP_NEW_FUNCTIONS_IN_SAMPLE || thinning() > 1)
    return;
  if (php_send(sample, walk->found.code, walk->layout.function_source + sizeof(struct php_source)) ||
      php_send(sample, walk->names.function.name, PHP_STRING_BYTES) ||
      php_send(sample, walk->names.function.scope, PHP_CLASS_NAME + 8) ||
      php_send(sample, walk->names.class_name, PHP_STRING_BYTES) ||
      php_send(sample, walk->names.source.file, PHP_STRING_BYTES))
    return;
  *known = hash;
}

// Returns whether there are more.
__noinline int php_take_frame(__u32 kind) {
  struct sample_record* sample = draft_of(kind);
  struct interpreted_note* note = interpreted_note_of(kind);
  if (!sample || !note) return 0;
  struct php_reader* reader = (void*)note->walk;
  enum frame_outcome outcome = php_next_frame(0, &reader->walk);
  if (outcome == FRAME_TAKEN) php_send_names(sample, reader);
  return add_frame(note, outcome, &reader->walk.found);
}

__noinline int read_php(__u32 kind) {
  struct sample_record* sample = draft_of(kind);
  struct interpreted_note* note = interpreted_note_of(kind);
  if (!sample || !note) return 0;
  const struct php_layout* layout = layout_of(sample->who.pid);
  // The frames are the process's, and other threads are those of libraries.
  if (!layout || sample->who.tid != sample->who.pid) return 0;
  struct php_reader* reader = (void*)note->walk;
  __builtin_memset(reader, 0, sizeof(*reader));
  reader->walk.layout = *layout;
  php_begin(0, &reader->walk, sample->registers[PHP_OPLINE_REGISTER]);
  note->count = 0;
#pragma nounroll
  for (int step = 0; step < MAX_INTERPRETED_STEPS; step++) {
    if (!php_take_frame(kind)) break;
  }
  return note->count * sizeof(struct interpreted_frame);
}
