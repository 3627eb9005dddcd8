#pragma once

#include <vector>

#include "node-agent/runtimes/hotspot/layout.h"

namespace podprof::agent::hotspot {

// Variables that the exported tables leave out, from the library's symbols. A stripped library has none,
// which costs only some time and some detail.
struct PrivateVariables {
  uint64_t routine_list = 0;
  // One of them changes whenever compiled code is about to be freed.
  std::vector<uint64_t> reclaim_counters;
};
PrivateVariables find_private_variables(const RuntimeHost& host, const Layout& layout);

// Spares checking each compiled method again and again while the JVM frees none.
class ReclaimWatch {
 public:
  ReclaimWatch(std::vector<uint64_t> counters, Memory& memory)
      : counters_(std::move(counters)), memory_(memory) {}

  // A compiled method that was in place at the time returned was still there at the sample's.
  uint64_t quiet_since(uint64_t sample_time);

 private:
  std::vector<uint64_t> counters_;
  Memory& memory_;
  std::vector<uint32_t> values_;
  uint64_t read_at_ = 0;
  uint64_t quiet_since_ = 0;
};

}  // namespace podprof::agent::hotspot
