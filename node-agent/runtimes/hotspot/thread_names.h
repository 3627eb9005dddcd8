#pragma once

#include <absl/container/flat_hash_map.h>

#include "node-agent/runtimes/hotspot/layout.h"

namespace podprof::agent::hotspot {

// Threads' names as Java has them. The kernel's stop at 15 bytes, and some JDKs never set them.
class ThreadNames {
 public:
  ThreadNames(const Layout& layout, Memory& memory) : layout_(layout), memory_(memory) {}

  // Empty if unknown. `java_thread` is a guess at the thread's JavaThread, or 0.
  std::string_view find(uint32_t tid, uint64_t java_thread, uint64_t time);

 private:
  struct Named {
    std::string name;
    uint64_t java_thread = 0;
    uint64_t read_at = 0;
  };
  struct Offsets {
    uint64_t thread_name = 0;
    uint64_t string_value = 0;
    uint64_t string_coder = 0;  // JDK 8 has none
  };

  uint64_t word(uint64_t address) { return memory_.read_word(address).value_or(0); }
  bool is_thread(uint64_t java_thread, uint32_t tid);
  std::string read_name(uint64_t java_thread);
  std::string read_string(uint64_t string);
  uint64_t offset_of(uint64_t klass, std::string_view field);
  uint64_t expand(const Layout::Compression& compression, uint64_t narrow);
  uint64_t wide_reference_at(uint64_t address);
  uint64_t reference_at(uint64_t address);
  uint64_t class_of(uint64_t object);

  const Layout& layout_;
  Memory& memory_;
  Offsets offsets_;
  absl::flat_hash_map<uint32_t, Named> threads_;
};

}  // namespace podprof::agent::hotspot
