#include "node-agent/unwind/unwinder.h"

#include <algorithm>

#include "node-agent/unwind/dwarf_expression.h"

namespace podprof::agent {
namespace {

using From = Recovery::From;
using Kind = Rule::Kind;

// Enough for the small start-up functions that never return, and too little to find stale addresses often.
constexpr int kScannedWords = 24;

// No code lies there, and it is not the 0 that ends a stack.
constexpr uint64_t kLostValue = 1;

class Walk {
 public:
  Walk(const Registers& registers, const Goroutine& goroutine, Memory& memory, const CodeMap& code,
       const Architecture& architecture)
      : cursor_{.registers = registers, .code = &code},
        goroutine_(goroutine),
        memory_(memory),
        code_(code),
        architecture_(architecture) {}

  void run(Backtrace& trace, FrameStepper* stepper) {
    trace.frames.clear();
    const size_t max_frames = stepper != nullptr ? stepper->max_frames() : kMaxFrames;
    Outcome end;
    for (size_t steps = 0; !end; ++steps) {
      const bool too_deep = trace.frames.size() >= max_frames || steps == 2 * max_frames;
      end = too_deep ? StackEnd::kTooDeep : take_frame(trace, stepper, steps == 0);
    }
    trace.end = *end;
    trace.last_sp = cursor_.registers[kSp];
  }

 private:
  // These move to the caller's frame, or say why the walk ends.
  using Outcome = std::optional<StackEnd>;

  Outcome take_frame(Backtrace& trace, FrameStepper* stepper, bool is_leaf) {
    using Step = FrameStepper::Step;
    static const Rule kUnknown;
    const Step managed = stepper != nullptr ? stepper->step(cursor_, trace) : Step::kNotMine;
    if (managed == Step::kMoved) return std::nullopt;
    if (managed != Step::kNotMine) return managed == Step::kRoot ? StackEnd::kRoot : StackEnd::kMemoryMissing;

    const uint64_t pc = cursor_.registers[kPc];
    const uint64_t back = cursor_.after_call ? 1 : 0;
    const std::optional<CodeMap::Code> code = code_.find_code(pc - back);
    if (!code && !is_leaf) return StackEnd::kCodeUnknown;
    const bool in_file = code && code->rules != nullptr;
    const Rule& rule = in_file ? code->rules->rule_at(code->address + back, cursor_.after_call) : kUnknown;
    if (std::exchange(sp_is_low_, false)) find_sp(rule);
    if (!rule.hidden) trace.frames.push_back({rule.no_call ? pc : pc - back, cursor_.registers[kSp]});
    return step(rule, in_file);
  }

  // The frame pointer points at its own saved value, with the return address above it. The rule says where in
  // the frame those two lie.
  void find_sp(const Rule& rule) {
    const auto* fp = std::ranges::find(rule.recoveries, kFp, &Recovery::target);
    const auto* pc = std::ranges::find(rule.recoveries, kPc, &Recovery::target);
    if (fp == rule.recoveries.end() || pc == rule.recoveries.end()) return;
    if (rule.cfa_register == kSp && fp->from == From::kSavedAtCfa && pc->operand == fp->operand + kWordBytes)
      cursor_.registers[kSp] = cursor_.registers[kFp] - fp->operand - rule.cfa_operand;
  }

  // With a link register, start-up code may clear it and jump, and so leave no frame of its own.
  [[nodiscard]] bool ends_stack(const std::optional<Registers>& caller) const {
    return architecture_.has_link_register && caller && (*caller)[kPc] == 0 && (*caller)[kFp] == 0;
  }

  Outcome step(const Rule& rule, bool in_file) {
    switch (rule.kind) {
      case Kind::kRoot:
        return StackEnd::kRoot;
      case Kind::kFrame:
        if (!rule.inferred) return follow(rule);
        if (try_follow(rule)) return std::nullopt;
        return ends_stack(caller_by(rule)) ? StackEnd::kRoot : guess(in_file);
      case Kind::kUnknown:
        return guess(in_file);
      default:
        return cross_go_stacks(rule);
    }
  }

  Outcome cross_go_stacks(const Rule& rule) {
    const bool on_goroutine =
        cursor_.registers[kSp] >= goroutine_.stack_low && cursor_.registers[kSp] < goroutine_.stack_high;
    if (rule.kind == Kind::kGoCallback)
      return on_goroutine && goroutine_.system_sp != 0 ? enter_c_caller(rule) : follow(rule);
    if (on_goroutine) return follow(rule);
    if (rule.kind != Kind::kGoBorrows && rule.kind != Kind::kGoLeaves && goroutine_.parked_pc != 0) {
      cursor_.registers[kPc] = std::exchange(goroutine_.parked_pc, 0);
      cursor_.registers[kSp] = goroutine_.parked_sp;
      if (architecture_.has_link_register) cursor_.registers[kLink] = goroutine_.parked_link;
      // Go 1.19 parks at the first byte of a placeholder function.
      cursor_.after_call = rule.kind == Kind::kGoGrows;
      return std::nullopt;
    }
    if (rule.kind == Kind::kGoLeaves || rule.kind == Kind::kGoGrows) return StackEnd::kRoot;
    return try_frame_pointer(true) ? Outcome() : StackEnd::kMemoryMissing;
  }

  // The callback has a frame on each stack. The goroutine's leads to the earlier call into C, so that is
  // where to resume after the C frames, to which the system stack's leads.
  Outcome enter_c_caller(const Rule& rule) {
    const std::optional<Registers> parked = caller_by(rule);
    if (!parked) return StackEnd::kMemoryMissing;
    goroutine_.parked_pc = (*parked)[kPc];
    goroutine_.parked_sp = (*parked)[kSp];
    cursor_.registers[kSp] = goroutine_.system_sp;
    goroutine_.system_sp = memory_.read_word(goroutine_.system_sp + rule.outer_callback_offset).value_or(0);
    return follow(rule);
  }

  bool try_frame_pointer(bool may_change_stack) {
    if (!try_follow(Rule::frame_pointer(), may_change_stack)) return false;
    sp_is_low_ = architecture_.has_link_register;
    if (architecture_.has_link_register) cursor_.registers[kLink] = kLostValue;
    return true;
  }

  Outcome guess(bool in_file) {
    if (try_frame_pointer(false)) return std::nullopt;
    // A saved link register would not tell where its frame ends.
    if (architecture_.has_link_register) return StackEnd::kCodeUnknown;
    for (int word = 1; in_file && word <= kScannedWords; ++word) {
      // Calls are made with the stack aligned to two words.
      if ((cursor_.registers[kSp] + word * kWordBytes) % (2 * kWordBytes) == 0 &&
          try_follow(Rule::frame(kSp, word * kWordBytes)))
        return std::nullopt;
    }
    return StackEnd::kCodeUnknown;
  }

  Outcome follow(const Rule& rule) {
    const std::optional<Registers> caller = caller_by(rule);
    if (!caller) return StackEnd::kMemoryMissing;
    if ((*caller)[kPc] == 0) return ends_stack(caller) ? StackEnd::kRoot : StackEnd::kCodeUnknown;
    move_to(*caller, rule);
    return std::nullopt;
  }

  // For rules that may not apply: follows one only if it leads up the stack to a return address.
  bool try_follow(const Rule& rule, bool may_change_stack = false) {
    const std::optional<Registers> caller = caller_by(rule);
    const uint64_t least_frame = architecture_.has_link_register ? 0 : 1;
    if (!caller || (!may_change_stack && (*caller)[kSp] < cursor_.registers[kSp] + least_frame)) return false;
    const std::optional<CodeMap::Code> code = code_.find_code((*caller)[kPc] - 1);
    if (!code || (code->rules != nullptr && !code->rules->can_return_to(code->address + 1))) return false;
    move_to(*caller, rule);
    return true;
  }

  void move_to(const Registers& caller, const Rule& rule) {
    cursor_.registers = caller;
    cursor_.after_call = !rule.interrupted_caller;
  }

  std::optional<Registers> caller_by(const Rule& rule) {
    const std::optional<uint64_t> cfa =
        rule.cfa_is_expression ? evaluate_expression(rule.expressions[rule.cfa_operand], cursor_.registers,
                                                     memory_, std::nullopt, architecture_)
                               : cursor_.registers[rule.cfa_register] + rule.cfa_operand;
    if (!cfa) return std::nullopt;
    Registers caller = cursor_.registers;
    caller[kSp] = *cfa;
    for (const Recovery& recovery : rule.recoveries) {
      // Most registers are never needed, so a missing one does not end the walk.
      const std::optional<uint64_t> value = recover(rule, recovery, *cfa);
      if (!value && recovery.target == kPc) return std::nullopt;
      if (value) caller[recovery.target] = *value;
    }
    caller[kPc] &= architecture_.address_mask;
    return caller;
  }

  std::optional<uint64_t> recover(const Rule& rule, const Recovery& recovery, uint64_t cfa) {
    if (recovery.from == From::kSavedAtCfa) return memory_.read_word(cfa + recovery.operand);
    if (recovery.from == From::kUndefined) return kLostValue;
    if (recovery.from == From::kCfaPlus) return cfa + recovery.operand;
    if (recovery.from == From::kRegister) {
      return static_cast<uint32_t>(recovery.operand) < kRegisterCount
                 ? std::optional(cursor_.registers[recovery.operand])
                 : std::nullopt;
    }
    const std::optional<uint64_t> value = evaluate_expression(rule.expressions[recovery.operand],
                                                              cursor_.registers, memory_, cfa, architecture_);
    return value && recovery.from == From::kSavedAtExpression ? memory_.read_word(*value) : value;
  }

  Cursor cursor_;
  Goroutine goroutine_;
  Memory& memory_;
  const CodeMap& code_;
  const Architecture& architecture_;
  bool sp_is_low_ = false;  // the last step knew only a bound for it
};

}  // namespace

void unwind(const Registers& registers, const Goroutine& goroutine, Memory& memory, const CodeMap& code,
            Backtrace& trace, FrameStepper* stepper, const Architecture& architecture) {
  Walk(registers, goroutine, memory, code, architecture).run(trace, stepper);
}

}  // namespace podprof::agent
