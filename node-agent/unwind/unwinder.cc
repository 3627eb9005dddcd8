#include "node-agent/unwind/unwinder.h"

#include "node-agent/unwind/dwarf_expression.h"

namespace podprof::agent {
namespace {

using From = Recovery::From;
using Kind = Rule::Kind;

// Enough for the small start-up functions that never return, and too little to find stale addresses often.
constexpr int kScannedWords = 24;

// The kernel's signal frame: a ucontext_t, whose registers start 40 bytes in.
const Rule& signal_frame_rule() {
  static const Rule kRule = [] {
    Rule rule{.kind = Kind::kFrame, .interrupted_caller = true};
    int32_t offset = 40;
    for (const Register saved :
         {kR8, kR9, kR10, kR11, kR12, kR13, kR14, kR15, kRdi, kRsi, kFp, kRbx, kRdx, kRax, kRcx, kSp, kPc}) {
      rule.recoveries.push_back({saved, From::kSavedAtCfa, offset});
      offset += kWordBytes;
    }
    return rule;
  }();
  return kRule;
}

class Walk {
 public:
  Walk(const Registers& registers, const Goroutine& goroutine, StackMemory& memory, const CodeMap& code)
      : registers_(registers), goroutine_(goroutine), memory_(memory), code_(code) {}

  void run(Backtrace& trace) {
    static const Rule kUnknown;
    trace.addresses.clear();
    std::optional<StackEnd> end;
    for (size_t steps = 0; !end; ++steps) {
      const uint64_t pc = registers_[kPc];
      const uint64_t back = after_call_ ? 1 : 0;
      const std::optional<CodeMap::Code> code = code_.find_code(pc - back);
      if (!code && steps > 0) {
        end = StackEnd::kCodeUnknown;
      } else if (trace.addresses.size() == kMaxFrames || steps == 2 * kMaxFrames) {
        end = StackEnd::kTooDeep;
      } else {
        const Rule& rule = code && code->rules != nullptr
                               ? code->rules->rule_at(code->address + back, after_call_)
                               : kUnknown;
        if (!rule.hidden) trace.addresses.push_back(rule.no_call ? pc : pc - back);
        end = step(rule, code && code->rules != nullptr);
      }
    }
    trace.end = *end;
    trace.last_sp = registers_[kSp];
  }

 private:
  // These move to the caller's frame, or say why the walk ends.
  using Outcome = std::optional<StackEnd>;

  Outcome step(const Rule& rule, bool in_file) {
    switch (rule.kind) {
      case Kind::kRoot:
        return StackEnd::kRoot;
      case Kind::kSignalReturn:
        return follow(signal_frame_rule());
      case Kind::kFrame:
        if (!rule.inferred) return follow(rule);
        return try_follow(rule) ? Outcome() : guess(in_file);
      case Kind::kUnknown:
        return guess(in_file);
      default:
        return cross_go_stacks(rule);
    }
  }

  Outcome cross_go_stacks(const Rule& rule) {
    const bool on_goroutine =
        registers_[kSp] >= goroutine_.stack_low && registers_[kSp] < goroutine_.stack_high;
    if (rule.kind == Kind::kGoCallback)
      return on_goroutine && goroutine_.system_sp != 0 ? enter_c_caller(rule) : follow(rule);
    if (on_goroutine) return follow(rule);
    if (rule.kind != Kind::kGoBorrows && rule.kind != Kind::kGoLeaves && goroutine_.parked_pc != 0) {
      registers_[kPc] = std::exchange(goroutine_.parked_pc, 0);
      registers_[kSp] = goroutine_.parked_sp;
      // Go 1.19 parks at the first byte of a placeholder function.
      after_call_ = rule.kind == Kind::kGoGrows;
      return std::nullopt;
    }
    if (rule.kind == Kind::kGoLeaves || rule.kind == Kind::kGoGrows) return StackEnd::kRoot;
    return try_follow(Rule::frame_pointer(), true) ? Outcome() : StackEnd::kMemoryMissing;
  }

  // The callback has a frame on each stack. The goroutine's leads to the earlier call into C, so that is
  // where to resume after the C frames, to which the system stack's leads.
  Outcome enter_c_caller(const Rule& rule) {
    const std::optional<Registers> parked = caller_by(rule);
    if (!parked) return StackEnd::kMemoryMissing;
    goroutine_.parked_pc = (*parked)[kPc];
    goroutine_.parked_sp = (*parked)[kSp];
    registers_[kSp] = goroutine_.system_sp;
    goroutine_.system_sp = memory_.read_word(goroutine_.system_sp).value_or(0);  // that of an outer callback
    return follow(rule);
  }

  Outcome guess(bool in_file) {
    if (try_follow(Rule::frame_pointer())) return std::nullopt;
    for (int word = 1; in_file && word <= kScannedWords; ++word) {
      // Calls are made with the stack aligned to two words.
      if ((registers_[kSp] + word * kWordBytes) % (2 * kWordBytes) == 0 &&
          try_follow(Rule::frame(kSp, word * kWordBytes)))
        return std::nullopt;
    }
    return StackEnd::kCodeUnknown;
  }

  Outcome follow(const Rule& rule) {
    const std::optional<Registers> caller = caller_by(rule);
    if (!caller) return StackEnd::kMemoryMissing;
    if ((*caller)[kPc] == 0) return StackEnd::kCodeUnknown;
    move_to(*caller, rule);
    return std::nullopt;
  }

  // For rules that may not apply: follows one only if it leads up the stack to a return address.
  bool try_follow(const Rule& rule, bool may_change_stack = false) {
    const std::optional<Registers> caller = caller_by(rule);
    if (!caller || (!may_change_stack && (*caller)[kSp] <= registers_[kSp])) return false;
    const std::optional<CodeMap::Code> code = code_.find_code((*caller)[kPc] - 1);
    if (!code || (code->rules != nullptr && !code->rules->can_return_to(code->address + 1))) return false;
    move_to(*caller, rule);
    return true;
  }

  void move_to(const Registers& caller, const Rule& rule) {
    registers_ = caller;
    after_call_ = !rule.interrupted_caller;
  }

  std::optional<Registers> caller_by(const Rule& rule) {
    const std::optional<uint64_t> cfa =
        rule.cfa_is_expression
            ? evaluate_expression(rule.expressions[rule.cfa_operand], registers_, memory_, std::nullopt)
            : registers_[rule.cfa_register] + rule.cfa_operand;
    if (!cfa) return std::nullopt;
    Registers caller = registers_;
    caller[kSp] = *cfa;
    for (const Recovery& recovery : rule.recoveries) {
      // Most registers are never needed, so a missing one does not end the walk.
      const std::optional<uint64_t> value = recover(rule, recovery, *cfa);
      if (!value && recovery.target == kPc) return std::nullopt;
      if (value) caller[recovery.target] = *value;
    }
    return caller;
  }

  std::optional<uint64_t> recover(const Rule& rule, const Recovery& recovery, uint64_t cfa) {
    if (recovery.from == From::kSavedAtCfa) return memory_.read_word(cfa + recovery.operand);
    if (recovery.from == From::kCfaPlus) return cfa + recovery.operand;
    if (recovery.from == From::kRegister) {
      return static_cast<uint32_t>(recovery.operand) < kRegisterCount
                 ? std::optional(registers_[recovery.operand])
                 : std::nullopt;
    }
    const std::optional<uint64_t> value =
        evaluate_expression(rule.expressions[recovery.operand], registers_, memory_, cfa);
    return value && recovery.from == From::kSavedAtExpression ? memory_.read_word(*value) : value;
  }

  Registers registers_;
  bool after_call_ = false;
  Goroutine goroutine_;
  StackMemory& memory_;
  const CodeMap& code_;
};

}  // namespace

void unwind(const Registers& registers, const Goroutine& goroutine, StackMemory& memory, const CodeMap& code,
            Backtrace& trace) {
  Walk(registers, goroutine, memory, code).run(trace);
}

}  // namespace podprof::agent
