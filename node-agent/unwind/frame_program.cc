#include "node-agent/unwind/frame_program.h"

#include <dwarf.h>

namespace podprof::agent {
namespace {

using From = Recovery::From;

constexpr uint8_t kOperationBits = 0xc0;  // three operations keep an operand in the other six bits
constexpr size_t kMaxRemembered = 16;
constexpr size_t kMaxExpressions = 256;

struct Row {
  bool cfa_is_expression = false;
  Register cfa_register = kRegisterCount;
  int32_t cfa_operand = 0;
  std::array<Recovery, kRegisterCount> registers;
};

// NOLINTBEGIN(readability-avoid-return-with-void-value): it keeps each operation to one line
class Interpreter {
 public:
  Interpreter(const FrameDescription& function, uint64_t address, const Architecture& architecture)
      : function_(function), architecture_(architecture), remaining_(address - function.start) {}

  Rule rule() && {
    if (!run(function_.initial_instructions)) return {};
    initial_ = row_;
    const Register link = architecture_.from_dwarf(function_.return_address_register);
    if (!run(function_.instructions) || link == kRegisterCount) return {};
    if (row_.registers[link].from == From::kUndefined) return {.kind = Rule::Kind::kRoot};
    const bool returns_through_link = architecture_.has_link_register && link != kPc;
    if (!returns_through_link && row_.registers[kPc].from == From::kSame) return {};
    if (!row_.cfa_is_expression && row_.cfa_register == kRegisterCount) return {};
    rule_.kind = Rule::Kind::kFrame;
    rule_.interrupted_caller = function_.is_signal_frame;
    rule_.cfa_is_expression = row_.cfa_is_expression;
    rule_.cfa_register = row_.cfa_register;
    rule_.cfa_operand = row_.cfa_operand;
    for (const Recovery& recovery : row_.registers) {
      if (recovery.from != From::kSame && recovery.from != From::kUndefined)
        rule_.recoveries.push_back(recovery);
    }
    if (returns_through_link) rule_.return_through(link);
    return std::move(rule_);
  }

 private:
  bool run(Bytes instructions) {
    reader_ = ByteReader(instructions);
    while (!reader_.at_end() && !arrived_) step(reader_.read<uint8_t>());
    return reader_.ok();
  }

  void advance(uint64_t units) {
    const uint64_t distance = units * function_.code_alignment;
    arrived_ = distance > remaining_;
    remaining_ -= distance;
  }

  uint64_t unsigned_offset() { return reader_.read_uleb() * function_.data_alignment; }
  uint64_t signed_offset() { return static_cast<uint64_t>(reader_.read_sleb()) * function_.data_alignment; }

  int32_t expression() {
    if (rule_.expressions.size() == kMaxExpressions) reader_.fail();
    rule_.expressions.push_back(reader_.take(reader_.read_uleb()));
    return static_cast<int32_t>(rule_.expressions.size() - 1);
  }

  // The registers that samples leave out never lead to a caller.
  void set(uint64_t number, From from, uint64_t operand = 0) {
    if (const Register target = architecture_.from_dwarf(number); target < kRegisterCount)
      row_.registers[target] = {target, from, static_cast<int32_t>(operand)};
  }

  void restore(uint64_t number) {
    if (const Register target = architecture_.from_dwarf(number); target < kRegisterCount)
      row_.registers[target] = initial_.registers[target];
  }

  void set_cfa_register(uint64_t number) {
    row_.cfa_is_expression = false;
    row_.cfa_register = architecture_.from_dwarf(number);
  }

  void remember() {
    if (remembered_.size() == kMaxRemembered) reader_.fail();
    remembered_.push_back(row_);
  }

  void recall() {
    if (remembered_.empty()) return reader_.fail();
    row_ = remembered_.back();
    remembered_.pop_back();
  }

  void step(uint8_t operation) {
    const uint8_t low = operation & ~kOperationBits;
    // clang-format off
    switch (operation & kOperationBits) {
      case DW_CFA_advance_loc: return advance(low);
      case DW_CFA_offset: return set(low, From::kSavedAtCfa, unsigned_offset());
      case DW_CFA_restore: return restore(low);
      default: break;
    }
    switch (operation) {
      case DW_CFA_AARCH64_negate_ra_state:  // every return address is stripped, signed or not
      case DW_CFA_nop: return;
      case DW_CFA_GNU_args_size: reader_.read_uleb(); return;
      case DW_CFA_advance_loc1: return advance(reader_.read<uint8_t>());
      case DW_CFA_advance_loc2: return advance(reader_.read<uint16_t>());
      case DW_CFA_advance_loc4: return advance(reader_.read<uint32_t>());
      case DW_CFA_remember_state: return remember();
      case DW_CFA_restore_state: return recall();
      case DW_CFA_def_cfa_register: return set_cfa_register(reader_.read_uleb());
      case DW_CFA_def_cfa: set_cfa_register(reader_.read_uleb()); [[fallthrough]];
      case DW_CFA_def_cfa_offset: row_.cfa_operand = static_cast<int32_t>(reader_.read_uleb()); return;
      case DW_CFA_def_cfa_sf: set_cfa_register(reader_.read_uleb()); [[fallthrough]];
      case DW_CFA_def_cfa_offset_sf: row_.cfa_operand = static_cast<int32_t>(signed_offset()); return;
      case DW_CFA_def_cfa_expression: row_.cfa_is_expression = true; row_.cfa_operand = expression(); return;
      default: return step_on_register(operation, reader_.read_uleb());
    }
    // clang-format on
  }

  void step_on_register(uint8_t operation, uint64_t target) {
    // clang-format off
    switch (operation) {
      case DW_CFA_offset_extended: return set(target, From::kSavedAtCfa, unsigned_offset());
      case DW_CFA_offset_extended_sf: return set(target, From::kSavedAtCfa, signed_offset());
      case DW_CFA_GNU_negative_offset_extended: return set(target, From::kSavedAtCfa, 0 - unsigned_offset());
      case DW_CFA_val_offset: return set(target, From::kCfaPlus, unsigned_offset());
      case DW_CFA_val_offset_sf: return set(target, From::kCfaPlus, signed_offset());
      case DW_CFA_register: return set(target, From::kRegister, architecture_.from_dwarf(reader_.read_uleb()));
      case DW_CFA_expression: return set(target, From::kSavedAtExpression, expression());
      case DW_CFA_val_expression: return set(target, From::kExpression, expression());
      case DW_CFA_undefined: return set(target, From::kUndefined);
      case DW_CFA_same_value: return set(target, From::kSame);
      case DW_CFA_restore_extended: return restore(target);
      default: return reader_.fail();
    }
    // clang-format on
  }

  const FrameDescription& function_;
  const Architecture& architecture_;
  uint64_t remaining_;
  bool arrived_ = false;
  ByteReader reader_{{}};
  Row row_;
  Row initial_;
  absl::InlinedVector<Row, 2> remembered_;
  Rule rule_;
};
// NOLINTEND(readability-avoid-return-with-void-value)

}  // namespace

Rule rule_from_description(const FrameDescription& function, uint64_t address,
                           const Architecture& architecture) {
  return Interpreter(function, address, architecture).rule();
}

}  // namespace podprof::agent
