// V8's frames and code, on the processor that the agent runs on. The frame header is in bpf/v8_layout.h.
#pragma once

#include <optional>

#include "bpf/v8_layout.h"
#include "node-agent/elf/byte_reader.h"
#include "node-agent/unwind/arm64_instruction.h"
#include "node-agent/unwind/registers.h"

namespace podprof::agent::v8 {

// An interpreted frame's slots, below its frame pointer.
inline constexpr uint64_t kBytecodeBelowFp = 32;
inline constexpr uint64_t kBytecodeOffsetBelowFp = 40;
// The caller's stack pointer, above the frame pointer.
inline constexpr uint64_t kCallerAboveFp = 16;

inline constexpr uint64_t kCodeAlignment = 32;

#ifdef __aarch64__

inline constexpr bool kHasLinkRegister = true;
// Samples do not hold x1.
inline uint64_t callee_in(const Registers& /*registers*/) { return 0; }
// x20 and x19, by their places in a sample.
inline constexpr auto kBytecodeRegister = static_cast<Register>(1);
inline constexpr auto kBytecodeOffsetRegister = static_cast<Register>(0);

inline constexpr size_t kLongestCall = arm64::kInstructionBytes;
inline constexpr size_t kInstructionAlignment = arm64::kInstructionBytes;

inline std::optional<int64_t> distance_if(arm64::Instruction::Kind kind, Bytes code) {
  const arm64::Instruction at = arm64::Instruction::decode(read_at<uint32_t>(code, 0), 0);
  return at.kind == kind ? std::optional(at.value) : std::nullopt;
}
inline bool ends_with_call(Bytes code) {
  return distance_if(arm64::Instruction::Kind::kCall, code).has_value();
}
inline std::optional<int64_t> far_jump(Bytes code) {
  return distance_if(arm64::Instruction::Kind::kJump, code);
}
inline std::optional<int64_t> far_conditional_jump(Bytes code) {
  return distance_if(arm64::Instruction::Kind::kBranch, code);
}

#else

inline constexpr bool kHasLinkRegister = false;
inline uint64_t callee_in(const Registers& registers) { return registers[kRdi]; }
inline constexpr Register kBytecodeRegister = kR12;
inline constexpr Register kBytecodeOffsetRegister = kR9;

inline constexpr size_t kLongestCall = 7;
inline constexpr size_t kInstructionAlignment = 1;

// Whether the last of these bytes may be those of a call: direct, or through a register or a slot.
inline bool ends_with_call(Bytes code) {
  if (code.size() != kLongestCall) return false;
  for (const size_t length : {2, 3, 4, 6, 7}) {
    if (code[kLongestCall - length] == '\xff' && (code[kLongestCall - length + 1] & 0x38) == 0x10)
      return true;
  }
  return code[kLongestCall - 5] == '\xe8';
}

// If `code` begins with such a jump, how far from there it leads.
inline std::optional<int64_t> far_jump(Bytes code) {
  if (code.size() < 5 || code[0] != '\xe9') return std::nullopt;
  return int64_t{5} + read_at<int32_t>(code, 1);
}

inline std::optional<int64_t> far_conditional_jump(Bytes code) {
  if (code.size() < 6 || code[0] != '\x0f' || (code[1] & 0xf0) != 0x80) return std::nullopt;
  return int64_t{6} + read_at<int32_t>(code, 2);
}

#endif

}  // namespace podprof::agent::v8
