#include "node-agent/unwind/unwinder.h"

#include <algorithm>

#include "bpf/records.h"
#include "node-agent/unwind/caller.h"
#include "node-agent/unwind/fibers.h"
#include "node-agent/unwind/recursion.h"

namespace podprof::agent {
namespace {

using From = Recovery::From;
using Kind = Rule::Kind;

// Enough for the small start-up functions that never return, and too little to find stale addresses often.
constexpr int kScannedWords = 24;

// A step through generated code may be a guess, until so many native ones have followed it.
constexpr size_t kConfirmingSteps = 3;

// Past so many frames, a walk skips to the outer end of a recursion.
constexpr size_t kStepsBeforeSkip = 8192;
constexpr size_t kMaxSteps = kStepsBeforeSkip + MAX_STACK_BYTES / (2 * kWordBytes);

class Walk {
 public:
  Walk(const SampledThread& thread, Memory& memory, const CodeMap& code, FrameStepper* stepper,
       const Architecture& architecture)
      : thread_(thread),
        cursor_{.registers = thread.registers, .code = &code},
        goroutine_(thread.goroutine),
        memory_(memory),
        code_(code),
        stepper_(stepper),
        architecture_(architecture),
        max_frames_(stepper != nullptr ? stepper->max_frames() : kMaxFrames) {}

  void run(Backtrace& trace) {
    trace.frames.clear();
    RecursionFolder folder(max_frames_);
    Outcome end = walk(trace, folder, kStepsBeforeSkip);
    if ((!end || (end == StackEnd::kMemoryMissing && is_past_copy())) && skip_recursion(trace, folder))
      end = StackEnd::kRoot;
    if (!end) end = walk(trace, folder, kMaxSteps);
    trace.end = end.value_or(StackEnd::kTooDeep);
    trace.last_sp = cursor_.registers[kSp];
  }

 private:
  // These move to the caller's frame, or say why the walk ends.
  using Outcome = std::optional<StackEnd>;

  // A frame that was left by its file's unwind data.
  struct Callee {
    Cursor cursor;
    CodeMap::Code code;
  };

  Outcome walk(Backtrace& trace, RecursionFolder& folder, size_t until_step) {
    Outcome end;
    for (; !end && steps_ < until_step; ++steps_) {
      if (trace.frames.size() >= 2 * max_frames_) return StackEnd::kTooDeep;
      recent_.add(cursor_.registers);
      end = take_frame(trace);
      folder.fold(trace.frames);
    }
    return end;
  }

  [[nodiscard]] bool is_on_goroutine() const {
    return cursor_.registers[kSp] >= goroutine_.stack_low && cursor_.registers[kSp] < goroutine_.stack_high;
  }
  [[nodiscard]] uint64_t stack_top() const {
    return is_on_goroutine() ? goroutine_.stack_high : thread_.stack_top;
  }

  // Of a large stack BPF copies the two ends.
  [[nodiscard]] bool is_past_copy() const {
    const uint64_t leaf = is_on_goroutine() ? goroutine_.stack_low : thread_.registers[kSp];
    return stack_top() + 2 * STACK_PAGE_BYTES > leaf + MAX_STACK_BYTES;
  }

  // Takes up a recursion again in the outer end of the stack, if that leads to the root.
  bool skip_recursion(Backtrace& trace, RecursionFolder& folder) {
    const uint64_t top = stack_top();
    const Cursor stopped = cursor_;
    if (top < stopped.registers[kSp] + OUTER_STACK_BYTES) return false;
    for (const uint64_t slot : recent_.find_recursion(memory_, top - OUTER_STACK_BYTES + kWordBytes, top,
                                                      architecture_.address_mask)) {
      Backtrace attempt = trace;
      RecursionFolder attempt_folder = folder;
      attempt.frames.push_back({TracedFrame::kRecursionMark, stopped.registers[kSp] + kWordBytes});
      cursor_.registers[kPc] = memory_.read_word(slot).value_or(0) & architecture_.address_mask;
      cursor_.registers[kFp] = memory_.read_word(slot - kWordBytes).value_or(0);
      cursor_.registers[kSp] = slot + kWordBytes;
      cursor_.after_call = true;
      cursor_.sp_is_low = architecture_.has_link_register;
      has_guessed_ = true;
      callee_.reset();
      if (walk(attempt, attempt_folder, kMaxSteps) == StackEnd::kRoot) {
        trace.frames = std::move(attempt.frames);
        return true;
      }
    }
    cursor_ = stopped;
    return false;
  }

  Outcome take_frame(Backtrace& trace) {
    using Step = FrameStepper::Step;
    static const Rule kUnknown;
    const Step managed = stepper_ != nullptr ? stepper_->step(cursor_, trace) : Step::kNotMine;
    if (managed == Step::kMoved) {
      confirmed_at_step_ = steps_ + kConfirmingSteps;
      callee_.reset();
      return std::nullopt;
    }
    if (managed != Step::kNotMine) return managed == Step::kRoot ? StackEnd::kRoot : StackEnd::kMemoryMissing;

    const uint64_t pc = cursor_.registers[kPc];
    const uint64_t back = cursor_.after_call ? 1 : 0;
    const std::optional<CodeMap::Code> code = code_.find_code(pc - back);
    if (!code && steps_ > 0) return callee_ ? doubt_return(trace, false) : StackEnd::kCodeUnknown;
    const bool in_file = code && code->rules != nullptr;
    const Rule& rule = in_file ? code->rules->rule_at(code->address + back, cursor_.after_call) : kUnknown;
    if (rule.follows_no_call && callee_) return doubt_return(trace, true);
    callee_.reset();
    if (std::exchange(cursor_.sp_is_low, false)) find_sp(rule);
    if (!rule.hidden) trace.frames.push_back({rule.no_call ? pc : pc - back, cursor_.registers[kSp]});
    if (in_file && rule.kind == Kind::kFrame && !rule.inferred) return follow_unwind_data(rule, *code);
    return step(rule, in_file);
  }

  Outcome follow_unwind_data(const Rule& rule, const CodeMap::Code& code) {
    callee_ = {cursor_, code};
    const Outcome end = follow(rule);
    return end == StackEnd::kMemoryMissing && try_follow_code() ? Outcome() : end;
  }

  // Leaves the callee again, as its instructions say. Assembly often has unwind data that says nothing.
  bool try_follow_code() {
    const Cursor reached = std::exchange(cursor_, callee_->cursor);
    const CodeMap::Code code = std::exchange(callee_, std::nullopt)->code;
    const Rule& rule =
        code.rules->rule_from_code_at(code.address + (cursor_.after_call ? 1 : 0), cursor_.after_call);
    const std::optional<Registers> caller = rule.kind == Kind::kFrame ? caller_by(rule) : std::nullopt;
    code_agrees_ = caller && (*caller)[kSp] == reached.registers[kSp];
    if (caller && try_follow(rule)) return true;
    cursor_ = reached;
    return false;
  }

  // Unwind data has led to what is no return address. Either the data is wrong, or a fiber starts here.
  Outcome doubt_return(Backtrace& trace, bool is_code) {
    const Cursor callee = callee_->cursor;
    if (try_follow_code()) return std::nullopt;
    const uint64_t pc = cursor_.registers[kPc];
    const bool data_is_kept_up =
        callee.after_call || cursor_.registers[kSp] - callee.registers[kSp] > kWordBytes;
    if ((is_code || is_blank_return_address(pc)) && (data_is_kept_up || code_agrees_) &&
        is_at_fiber_start()) {
      if (is_code) trace.frames.push_back({pc, cursor_.registers[kSp]});
      return StackEnd::kRoot;
    }
    return is_code ? Outcome() : StackEnd::kCodeUnknown;
  }

  // Asked where the calls end without a mark. That is a root only if each step to here was certain, the stack
  // is not the thread's own, and no frame follows.
  bool is_at_fiber_start() {
    const bool is_own_stack = stack_top() - cursor_.registers[kSp] <= MAX_STACK_BYTES;
    return !has_guessed_ && steps_ >= confirmed_at_step_ && !is_own_stack &&
           !has_frames_above(cursor_, memory_, architecture_);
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
        return try_follow(rule) ? Outcome() : step_past_failed(rule);
      case Kind::kUnknown:
        return guess(in_file, rule.never_returns);
      default:
        return cross_go_stacks(rule);
    }
  }

  // The instructions have led to what is no return address.
  Outcome step_past_failed(const Rule& rule) {
    const std::optional<Registers> caller = caller_by(rule);
    if (rule.starts_thread || ends_stack(caller)) return StackEnd::kRoot;
    const bool is_planted =
        caller && (is_blank_return_address((*caller)[kPc]) || code_.find_code((*caller)[kPc]));
    const Outcome end = guess(true, is_planted);
    return end == StackEnd::kCodeUnknown && !caller ? StackEnd::kMemoryMissing : end;
  }

  Outcome cross_go_stacks(const Rule& rule) {
    const bool on_goroutine = is_on_goroutine();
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
    cursor_.sp_is_low = architecture_.has_link_register;
    if (architecture_.has_link_register) cursor_.registers[kLink] = kLostValue;
    return true;
  }

  Outcome guess(bool in_file, bool may_start_fiber) {
    if (try_frame_pointer(false)) return std::nullopt;
    if (may_start_fiber && is_at_fiber_start()) return StackEnd::kRoot;
    has_guessed_ = true;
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
    if (ends_stack(caller)) return StackEnd::kRoot;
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
    return agent::caller_by(rule, cursor_.registers, memory_, architecture_);
  }

  const SampledThread& thread_;
  Cursor cursor_;
  Goroutine goroutine_;
  Memory& memory_;
  const CodeMap& code_;
  FrameStepper* stepper_;
  const Architecture& architecture_;
  const size_t max_frames_;
  size_t steps_ = 0;
  RecentFrames recent_;
  std::optional<Callee> callee_;  // if the last step left one
  bool code_agrees_ = false;      // with the unwind data on where that frame ends
  bool has_guessed_ = false;
  size_t confirmed_at_step_ = 0;
};

}  // namespace

void unwind(const SampledThread& thread, Memory& memory, const CodeMap& code, Backtrace& trace,
            FrameStepper* stepper, const Architecture& architecture) {
  Walk(thread, memory, code, stepper, architecture).run(trace);
}

}  // namespace podprof::agent
