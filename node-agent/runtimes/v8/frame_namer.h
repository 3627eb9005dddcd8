#pragma once

#include "node-agent/runtimes/managed_frames.h"
#include "node-agent/runtimes/v8/compiled_code.h"

namespace podprof::agent::v8 {

// Gives JavaScript frames their ids in the frame table. An id is remembered by two addresses that the sample
// itself has, its place and its function, so most frames need no reads.
class FrameNamer {
 public:
  FrameNamer(Memory& memory, const Layout& layout, ManagedFrames& frame_table,
             std::shared_ptr<const FileRoot> root = {});

  // For each sample.
  void begin(uint64_t time);

  Identity guess_identity(Tagged closure) { return functions_.guess_identity(closure); }
  bool is_builtin(const Identity& identity);
  std::optional<Code> find_code(uint64_t address) { return code_.find(address); }
  uint32_t size_of(Tagged bytecode) { return heap_.length_of(bytecode); }

  // These give none if the place is not in that function. With a guess they believe the place.
  std::optional<uint64_t> name_interpreted(const Identity& identity, Tagged bytecode, int64_t offset);
  std::optional<uint64_t> name_call(const Identity& identity, uint64_t return_address);
  std::optional<uint64_t> name_instruction(const Identity& identity, const Code& code, uint64_t address);
  // With no inlined calls, at its first line. Unnamed if it is only a guess.
  uint64_t name_function(const Identity& identity);
  uint64_t name_regexp();

 private:
  // The address of the place, what tells its code from other code at that address, and the function.
  using Site = std::tuple<uint64_t, uint64_t, Tagged, uint32_t>;

  struct Named {
    uint64_t frame_id;
    Tagged owner;
  };

  std::optional<Named> name_compiled(const Identity& identity, const Code& code, uint64_t address,
                                     bool is_call);
  bool contradicts(const Identity& identity, Tagged owner);
  template <typename Name>
  std::optional<uint64_t> remember(const Site& site, const Name& name);

  ManagedFrames& frame_table_;
  Heap heap_;
  Functions functions_;
  CompiledCode code_;
  absl::flat_hash_map<Site, uint64_t> frame_ids_;
  uint64_t read_since_ = 0;
  uint64_t remembered_since_ = 0;
};

}  // namespace podprof::agent::v8
