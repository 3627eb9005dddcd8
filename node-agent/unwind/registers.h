#pragma once

#include <array>
#include <cstdint>

namespace podprof::agent {

// x86-64's registers, numbered as DWARF does.
enum Register : uint8_t {
  kRax,
  kRdx,
  kRcx,
  kRbx,
  kRsi,
  kRdi,
  kFp,
  kSp,
  kR8,
  kR9,
  kR10,
  kR11,
  kR12,
  kR13,
  kR14,
  kR15,
  kPc,
  kRegisterCount
};

using Registers = std::array<uint64_t, kRegisterCount>;

inline constexpr int64_t kWordBytes = 8;

}  // namespace podprof::agent
