#pragma once

#include <span>

#include "common/base/error.h"
#include "node-agent/elf/elf_file.h"

namespace podprof::agent::v8 {

// The opcodes in which V8 describes the frames that optimised code stands for.
struct TranslationFormat {
  std::span<const uint8_t> operand_counts;  // by opcode; empty if unknown
  uint8_t first_begin = 0;                  // two opcodes begin a translation
};

// Where one build of V8 keeps things. Offsets are in bytes from an object's start.
struct Layout {
  struct {
    int first_non_string, shared, scope, script, debug_info, bytecode, interpreter_data, code;
    int table;               // of bytes
    int instruction_stream;  // or the code itself, where instructions follow its header
  } type{};
  struct {
    int data, name_or_scope, script;
    int stamp;  // its serial number, or where it has none the low half of its scope's address
  } shared{};
  struct {
    int source, name, line_offset, id;
  } script{};
  struct {
    int positions, start;
  } bytecode{};
  struct {
    int data;       // deoptimisation data, or baseline code's bytecode
    int positions;  // source positions, or baseline code's bytecode offsets
    int start;      // of the pointer to the instructions; 0 if they follow the header
    int size, flags;
    int header_bytes;  // before the instructions
    int baseline_kind, regexp_kind;
  } code{};
  // Indexes in the deoptimisation data.
  struct {
    int literals, shared, inlinings;
    bool shared_is_wrapped;
  } deopt{};
  int type_in_map = 0;
  int shared_in_function = 0;
  int first_local_in_scope = 0;  // an index
  int wasm_frame_type = 0;
  int length_in_safepoints = 0;
  bool positions_have_two_flags = false;
  TranslationFormat translations;
  Bytes bytecode_sizes;  // a row for each operand width; empty if the symbol was stripped

  // The builtins, by their addresses in the file.
  uint64_t builtins_start = 0;
  uint64_t builtins_end = 0;
};

// The layout refers to the file's bytes.
Result<Layout> read_layout(const ElfFile& elf);

}  // namespace podprof::agent::v8
