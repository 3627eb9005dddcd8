// What V8's reader and the agent exchange, and V8's frames. Both sides compile this file.
#pragma once

#include "runtime_records.h"

// NOLINTBEGIN(modernize-*,performance-enum-size): this is C.
struct v8_layout {
  __u64 shared_in_function;  // the offset of a JSFunction's SharedFunctionInfo
  __u64 stamp_in_shared;     // of 4 bytes that tell that from an earlier one at the same address
};

// The words around a frame pointer. In a frame that is not JavaScript's, `context` is an untagged frame type.
struct v8_frame_header {
  __u64 function;
  __u64 context;
  __u64 caller_fp;  // the frame pointer points here
  __u64 return_address;
};

struct v8_frame {
  __u32 fp;  // its low half
  __u32 stamp;
  __u64 shared;
};

enum {
  V8_HEADER_BELOW_FP = 16,
  V8_TAG_MASK = 7,
  V8_OBJECT_TAG = 1,
  V8_MAX_FRAMES = 1000,
};

// The JavaScript frames, leaf first.
struct v8_note {
  __u64 count;
  struct v8_frame frames[V8_MAX_FRAMES];  // only `count` are sent
};
// NOLINTEND(modernize-*,performance-enum-size)
