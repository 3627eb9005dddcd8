// Decoders for the tables that V8 keeps beside its code. The bytes are untrusted.
#pragma once

#include <optional>
#include <vector>

#include "node-agent/runtimes/v8/layout.h"

namespace podprof::agent::v8 {

struct SourcePosition {
  int32_t offset = -1;    // in the script; -1 if unknown
  int32_t inlining = -1;  // the inlined call that it is in, if any

  static SourcePosition unpack(uint64_t bits);
  bool operator==(const SourcePosition&) const = default;
};

// The position of the instruction or bytecode that holds the byte at `code_offset`.
SourcePosition find_position(Bytes table, uint64_t code_offset, bool has_two_flags);

// The bytecode from which the byte at `code_offset` of baseline code was made. None in the prologue.
std::optional<uint32_t> find_bytecode(Bytes table, uint64_t code_offset, Bytes bytecodes,
                                      Bytes bytecode_sizes);

// A call in Maglev's code from which it can deoptimise.
struct Safepoint {
  uint32_t return_offset = 0;
  uint32_t exit = 0;  // its index in the deoptimisation data
};
std::vector<Safepoint> read_safepoints(Bytes table, int length_offset);

// An interpreter's frame that a place in optimised code stands for.
struct TranslatedFrame {
  int32_t bytecode_offset = 0;
  int32_t function = 0;  // an index in the literals

  bool operator==(const TranslatedFrame&) const = default;
};
// How many bytes before it lies the translation from which this one borrows, or 0.
uint64_t distance_to_basis(Bytes translation);
// Outermost first, and empty if the bytes are wrong.
std::vector<TranslatedFrame> read_translation(Bytes translation, Bytes basis,
                                              const TranslationFormat& format);

}  // namespace podprof::agent::v8
