#pragma once

#include <absl/container/flat_hash_map.h>

#include "node-agent/runtimes/hotspot/objects.h"

namespace podprof::agent::hotspot {

// Threads' names as Java has them. The kernel's stop at 15 bytes, and some JDKs never set them.
class ThreadNames {
 public:
  ThreadNames(const Layout& layout, Memory& memory, Objects& objects)
      : layout_(layout), memory_(memory), objects_(objects) {}

  // Empty if unknown. `java_thread` is a guess at the thread's JavaThread, or 0.
  std::string_view find(uint32_t tid, uint64_t java_thread, uint64_t time);

 private:
  struct Named {
    std::string name;
    uint64_t java_thread = 0;
    uint64_t read_at = 0;
  };

  uint64_t word(uint64_t address) { return objects_.word(address); }
  bool is_thread(uint64_t java_thread, uint32_t tid);
  std::string read_name(uint64_t java_thread);
  std::string read_string(uint64_t string);

  const Layout& layout_;
  Memory& memory_;
  Objects& objects_;
  absl::flat_hash_map<uint32_t, Named> threads_;
};

}  // namespace podprof::agent::hotspot
