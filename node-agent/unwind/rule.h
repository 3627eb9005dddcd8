#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>

#include "node-agent/elf/byte_reader.h"
#include "node-agent/unwind/registers.h"

namespace podprof::agent {

// How one register of the caller is found. The CFA is the caller's stack pointer.
struct Recovery {
  enum class From : uint8_t {
    kSame,
    kUndefined,
    kSavedAtCfa,         // in memory at the CFA plus `operand`
    kSavedAtRegister,    // in memory at register `base` plus `operand`
    kCfaPlus,            // the CFA plus `operand`
    kRegister,           // register number `operand`
    kSavedAtExpression,  // in memory at the value of expression number `operand`
    kExpression,
  };
  Register target = kPc;
  From from = From::kSame;
  int32_t operand = 0;
  Register base = kSp;

  bool operator==(const Recovery&) const = default;
};

// How to get from the frame at one address to its caller's.
struct Rule {
  enum class Kind : uint8_t {
    kUnknown,  // neither the file nor its code says
    kFrame,    // apply the fields below
    kRoot,     // there is no caller
    // Go functions that change stacks. The fields below hold while they have not.
    kGoParks,     // parks the goroutine and runs on the system stack
    kGoGrows,     // the same, to grow the stack, or to be preempted and leave the goroutine behind
    kGoLeaves,    // moves to the system stack and never returns
    kGoBorrows,   // moves the stack pointer and keeps the frame pointer
    kGoCallback,  // runs Go code on the goroutine's stack for a caller in C
  };

  Kind kind = Kind::kUnknown;
  bool interrupted_caller =
      false;              // the caller's address is that of its next instruction, with no call before it
  bool inferred = false;  // from the code, so the result needs checking
  bool no_call = false;   // the frame was planted: its address is the start of code, with no call before it
  bool follows_no_call = false;    // it was asked for as a return address, and cannot be one
  bool never_returns = false;      // what the code of a kUnknown shows
  bool starts_thread = false;      // a new thread begins here, with nothing on its stack
  bool hidden = false;             // a frame that a runtime made up
  bool cfa_is_expression = false;  // expression number `cfa_operand`; else the register plus `cfa_operand`
  uint8_t outer_callback_offset =
      0;  // where a kGoCallback's frame keeps the system stack pointer before its own
  Register cfa_register = kSp;
  int32_t cfa_operand = 0;
  // If set, that address holds a saved stack pointer, and the CFA is so far above it.
  std::optional<int32_t> cfa_past_saved;
  absl::InlinedVector<Recovery, 7> recoveries;
  absl::InlinedVector<Bytes, 1> expressions;

  bool operator==(const Rule&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Rule& rule) {
    for (const Recovery& each : rule.recoveries)
      hash = Hash::combine(std::move(hash), each.target, each.operand);
    return Hash::combine(std::move(hash), rule.kind, rule.cfa_register, rule.cfa_operand, rule.cfa_past_saved,
                         rule.expressions);
  }

  // The caller resumes at what `link` held on entry, and its own value of that register is gone.
  void return_through(Register link);

  // A frame whose return address lies just below `base` plus `offset`.
  static Rule frame(Register base, int32_t offset) {
    return {.kind = Kind::kFrame,
            .cfa_register = base,
            .cfa_operand = offset,
            .recoveries = {{kPc, Recovery::From::kSavedAtCfa, -kWordBytes}}};
  }

  static Rule frame_pointer() {
    Rule rule = frame(kFp, 2 * kWordBytes);
    rule.recoveries.push_back({kFp, Recovery::From::kSavedAtCfa, -2 * kWordBytes});
    return rule;
  }
};

}  // namespace podprof::agent
