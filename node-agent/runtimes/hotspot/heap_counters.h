#pragma once

#include "node-agent/runtimes/hotspot/layout.h"

namespace podprof::agent::hotspot {

// The counters that jstat shows, read from the JVM's memory. -XX:-UsePerfData turns them off.
class HeapCounters {
 public:
  HeapCounters(const Layout& layout, Memory& memory) : layout_(layout), memory_(memory) {}

  // With the counts since the last call.
  std::optional<HeapSigns> read();

 private:
  const Layout& layout_;
  Memory& memory_;
  std::optional<HeapSigns> last_;
};

// With the counts since the JVM's start. None if the region has no counters of a collector.
std::optional<HeapSigns> parse_heap_counters(Bytes region);

}  // namespace podprof::agent::hotspot
