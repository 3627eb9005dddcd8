#pragma once

#include "node-agent/unwind/registers.h"

namespace podprof::agent {

// A register's value at the address that is being analysed, plus an offset.
struct Place {
  Register base = kSp;
  int64_t offset = 0;

  [[nodiscard]] Place plus(int64_t bytes) const { return {base, offset + bytes}; }
  bool operator==(const Place&) const = default;
};

}  // namespace podprof::agent
