#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>

#include "node-agent/elf/file_root.h"
#include "node-agent/runtimes/managed_frames.h"
#include "node-agent/runtimes/v8/heap.h"
#include "node-agent/runtimes/v8/source_map.h"
#include "node-agent/symbols/code_source.h"

namespace podprof::agent::v8 {

struct Script {
  Tagged id = 0;
  Tagged source = 0;
  std::string file;
  int32_t first_line = 1;
  std::vector<uint32_t> line_starts;  // empty if the source could not be read
  std::shared_ptr<const SourceMap> map;
};

// Which function a frame runs.
struct Identity {
  Tagged shared = 0;
  uint32_t stamp = 0;
  bool is_certain = false;  // it was read at the moment of the sample; otherwise it is only a guess
};

// What a SharedFunctionInfo says. All of a function's closures share one.
struct Function {
  uint32_t stamp = 0;
  Tagged scope = 0;
  Tagged data = 0;
  Tagged bytecode = 0;
  std::string name;
  int32_t start = -1;                    // in its script
  std::shared_ptr<const Script> script;  // none for a builtin

  // Refers to this function. An unknown offset gives the function's first line.
  [[nodiscard]] SourceLine line_at(int32_t offset) const;
};

// Reads functions and their scripts, and keeps them for as long as they stay where they were.
class Functions {
 public:
  // Source maps are looked for in `root`, and their memory is counted with the table's.
  Functions(Heap& heap, ManagedFrames& frame_table, std::shared_ptr<const FileRoot> root)
      : heap_(heap), frame_table_(frame_table), root_(std::move(root)) {}

  // None if `shared` is not a function's.
  std::shared_ptr<const Function> find(Tagged shared);
  // None if the function has gone, and another may have its address.
  std::shared_ptr<const Function> find(const Identity& identity);
  // `guess` or a function that it has read before, whichever has this bytecode; or 0.
  Tagged owner_of(Tagged bytecode, Tagged guess);

  // Reads it from a closure, which may have moved since the sample and left its place to another.
  Identity guess_identity(Tagged closure);

  // Takes bytecode, or what a function has in its place that leads to it.
  Tagged bytecode_in(Tagged data);
  // The offset in the script, or -1.
  int32_t position_in(Tagged bytecode, int64_t bytecode_offset);

  // Forgets all if it has grown too large. Until then new scripts get no lines.
  void trim();

 private:
  std::shared_ptr<const Function> read(Tagged shared);
  void read_scope(Function& function);
  std::shared_ptr<const Script> find_script(Tagged script);
  std::shared_ptr<const SourceMap> map_of(const std::string& file);

  Heap& heap_;
  ManagedFrames& frame_table_;
  std::shared_ptr<const FileRoot> root_;
  absl::flat_hash_map<std::string, std::shared_ptr<const SourceMap>> maps_;  // they outlast `trim`
  absl::flat_hash_map<Tagged, std::shared_ptr<const Function>> functions_;
  absl::flat_hash_map<Tagged, std::shared_ptr<const Script>> scripts_;
  absl::flat_hash_map<Tagged, Tagged> owners_;
  size_t bytes_ = 0;
};

}  // namespace podprof::agent::v8
