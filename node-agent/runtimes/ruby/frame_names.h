#pragma once

#include <absl/container/flat_hash_map.h>

#include "bpf/ruby_layout.h"
#include "node-agent/runtimes/recent_memory.h"
#include "node-agent/runtimes/ruby/heap.h"
#include "node-agent/runtimes/runtime.h"

namespace podprof::agent::ruby {

// Names frames from the live process, and remembers them.
class FrameNames {
 public:
  FrameNames(const RuntimeHost& host, const Layout& layout);

  // What was read after a sample is as good for it as anything newer.
  void begin(uint64_t time) { memory_.forget_before(time); }
  uint64_t id_of(const interpreted_frame& frame);

 private:
  // A method or a block, as a method of one class runs it.
  struct Code {
    std::string name;
    std::string file;
    uint32_t start = 0;  // the low half of its instructions' address
    uint32_t words = 0;
    int32_t first_line = 0;
    std::string places;
    std::string index;
    absl::flat_hash_map<uint32_t, uint64_t> frame_ids;  // by position
  };
  using Key = std::tuple<uint64_t, uint64_t, uint16_t, bool>;

  std::optional<Code> read_code(const interpreted_frame& frame);
  std::string name_of(const interpreted_frame& frame, const ruby_location& location,
                      const ruby_method& method);
  void read_lines(uint64_t body, Code& code);
  [[nodiscard]] int32_t line_at(const Code& code, uint32_t position) const;

  RecentMemory memory_;
  ManagedFrames& frame_table_;
  const Layout layout_;
  Heap heap_;
  absl::flat_hash_map<Key, Code> codes_;
  size_t kept_bytes_ = 0;
};

}  // namespace podprof::agent::ruby
