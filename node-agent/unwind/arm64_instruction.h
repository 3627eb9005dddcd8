#pragma once

#include <cstdint>

#include "node-agent/elf/elf_file.h"

namespace podprof::agent::arm64 {

inline constexpr uint64_t kInstructionBytes = 4;

// Register numbers. kOther stands for a vector register, part of a register, or none.
inline constexpr uint8_t kFrameRegister = 29;
inline constexpr uint8_t kLinkRegister = 30;
inline constexpr uint8_t kStackRegister = 31;
inline constexpr uint8_t kOther = UINT8_MAX;

// The few kinds of instruction that move through code or make and undo frames.
struct Instruction {
  enum class Kind : uint8_t {
    kIrrelevant,
    kTrap,
    kCall,
    kReturn,
    kJump,          // to `value`
    kBranch,        // to `value`, or on
    kJumpRegister,  // to `base`
    kPage,          // `first` = `value`, the address of a page
    kConstant,      // `first` = `value`
    kAdd,           // `first` = `base` + `value`
    kAddRegister,   // `first` = `base` + `second` * `value`
    kLoad,          // `first`, and `second` after it, at `base` + `value`; then `base` += `step`
    kStore,
  };

  // A trap where the file has no code.
  static Instruction decode(const ElfFile& elf, uint64_t address);
  static Instruction decode(uint32_t word, uint64_t address);

  Kind kind = Kind::kIrrelevant;
  uint8_t first = kOther;
  uint8_t second = kOther;
  uint8_t base = kOther;
  int64_t value = 0;
  int64_t step = 0;
};

}  // namespace podprof::agent::arm64
