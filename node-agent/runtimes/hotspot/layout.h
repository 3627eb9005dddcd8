#pragma once

#include <cstdint>
#include <vector>

#include "node-agent/runtimes/hotspot/encodings.h"
#include "node-agent/runtimes/hotspot/vm_tables.h"

namespace podprof::agent::hotspot {

// Where one JVM keeps things. Members are offsets into the structure that their group is named for, unless
// they say otherwise.
struct Layout {
  int jdk = 0;
  Packing packing = Packing::kAnyByte;
  bool has_places_everywhere = false;  // and not only at calls and safepoints
  bool unloads_concurrently = false;
  bool is_shenandoah = false;
  uint64_t call_stub_return = 0;   // the address to which a Java method returns when C++ called it
  uint64_t interpreter_queue = 0;  // the address of a pointer

  struct Heap {
    uint64_t low = 0;  // these are addresses
    uint64_t high = 0;
    uint64_t segment_map = 0;
    uint32_t segment_shift = 0;
  };
  std::vector<Heap> code_heaps;

  struct {
    uint64_t bytes, used;
  } block{};
  struct {
    uint64_t name, size, frame_words, frame_complete, code;
  } blob{};
  struct {
    uint64_t bytes, method, compile_id, verified_entry, deopt_handler, deopt_handle_handler, original_pc;
    uint64_t metadata, scopes, places, places_end;
    uint64_t immutable_data, immutable_size, mutable_data, mutable_size;  // from JDK 25
  } nmethod{};
  struct {
    uint64_t bytes, pc, scope;
  } place{};
  struct {
    uint64_t buffer, end, codelet_size, codelet_description;
  } queue{};
  struct {
    uint64_t body;
  } method{};
  struct {
    uint64_t bytes, words, pool, flags, code_size, name_index;
    uint64_t has_lines;  // a mask
  } body{};
  struct {
    uint64_t bytes, holder, source_index;
  } pool{};
  struct {
    uint64_t name, pool, source_index, fields;
    uint64_t source;  // in JDK 7, in place of the index
  } klass{};
  struct {
    uint64_t length, text;
  } symbol{};
  struct {
    uint64_t object, os_thread, os_id;
  } thread{};

  struct Compression {
    bool is_on = false;
    uint64_t base = 0;  // these are the addresses of variables
    uint64_t shift = 0;
  };
  struct {
    Compression references, classes;
    bool compact_headers, coloured_references;
    uint64_t thread_class, string_class;  // the addresses of pointers
    uint64_t is_collecting;               // the address of a flag
  } objects{};
  // Only in a JDK with virtual threads.
  struct {
    uint64_t super, mirror, layout_helper, loader, next_of_loader;
    uint64_t first_in_loader;  // in a loader's data
    uint64_t well_known;       // the address of an array of the classes that the JVM itself uses
  } classes{};
  struct {
    uint64_t stack_base, mounted;  // in a thread
  } carrier{};
  struct {
    uint64_t start, top;  // the addresses of pointers
  } counters{};
};

// Once this variable is set, the JVM has come far enough for its layout to be read.
inline constexpr std::string_view kCallStubReturn = "StubRoutines::_call_stub_return_address";
inline bool has_ended(Memory& memory, const Layout& layout) {
  return !memory.read_word(layout.interpreter_queue);
}
Result<Layout> read_layout(const VmTables& tables, Memory& memory);

}  // namespace podprof::agent::hotspot
