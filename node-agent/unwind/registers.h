#pragma once

#include <array>
#include <cstdint>

namespace podprof::agent {

// The registers of a sample: x86-64's, numbered as DWARF does. bpf/arm64_layout.h puts arm64's in the same
// places, so kFp, kSp and kPc hold for both.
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

inline constexpr Register kLink = kR15;  // on arm64

using Registers = std::array<uint64_t, kRegisterCount>;

inline constexpr int64_t kWordBytes = 8;

}  // namespace podprof::agent
