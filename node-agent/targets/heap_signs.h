#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "node-agent/targets/target.h"

namespace podprof::agent {

// The vital signs of a managed heap, or the sums of several.
struct HeapSigns {
  int64_t used_bytes = 0;
  int64_t capacity_bytes = 0;
  int64_t collections = 0;
  int64_t pause_nanos = 0;  // negative if it is not known

  HeapSigns& operator+=(const HeapSigns& other) {
    used_bytes += other.used_bytes;
    capacity_bytes += other.capacity_bytes;
    collections += other.collections;
    pause_nanos = std::min(pause_nanos, other.pause_nanos) < 0 ? -1 : pause_nanos + other.pause_nanos;
    return *this;
  }
};

using HeapsByLabels = std::map<Labels, HeapSigns>;  // by their target's

}  // namespace podprof::agent
