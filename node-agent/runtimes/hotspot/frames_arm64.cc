#include <algorithm>

#include "node-agent/runtimes/hotspot/frames.h"
#include "node-agent/unwind/arm64_instruction.h"

namespace podprof::agent::hotspot {
namespace {

using arm64::Instruction;
using arm64::kFrameRegister;
using arm64::kInstructionBytes;
using arm64::kStackRegister;
using Kind = Instruction::Kind;

Register sampled(uint8_t number) { return arm64_architecture().from_dwarf(number); }

Instruction decode(Bytes code, uint64_t offset, uint64_t address) {
  return Instruction::decode(read_at<uint32_t>(code, offset), address);
}

// A call leaves its return address in the link register, which code saves as it makes its frame.
class Arm64Frames final : public Frames {
 public:
  Arm64Frames(const Layout& layout, const RuntimeHost& host)
      : Frames(layout, host,
               {.thread = sampled(28),
                .bytecode = sampled(22),
                .entered_method = sampled(12),
                .bytecode_slot = (layout.jdk <= 8 ? 7 : 9) * uint64_t{kWordBytes}}) {}

 private:
  Outlook look_ahead(uint64_t pc, uint64_t goal) override {
    constexpr uint64_t kEpilogueBytes = 10 * kInstructionBytes;
    constexpr uint64_t kPrologueBytes = 256;
    const std::string code = code_at(pc, goal > pc ? std::min(goal - pc, kPrologueBytes) : kEpilogueBytes);
    Outlook outlook;
    for (uint64_t offset = 0; offset < code.size(); offset += kInstructionBytes) {
      const Instruction at = decode(code, offset, pc + offset);
      const bool is_on_stack = at.base == kStackRegister;
      if (is_on_stack)
        outlook.growth -= at.kind == Kind::kAdd && at.first == kStackRegister ? at.value : at.step;
      outlook.saves_fp |= is_on_stack && at.kind == Kind::kStore && at.first == kFrameRegister;
      outlook.pops_fp |= is_on_stack && at.kind == Kind::kLoad && at.first == kFrameRegister;
      const bool goes_on = at.kind != Kind::kReturn && at.kind != Kind::kCall && at.kind != Kind::kJump &&
                           at.kind != Kind::kJumpRegister && at.kind != Kind::kTrap;
      if (goes_on || goal > pc) continue;
      outlook.returns = at.kind == Kind::kReturn;
      break;
    }
    return outlook;
  }

  [[nodiscard]] std::optional<Jump> decode_jump(Bytes code, uint64_t address) const override {
    if (code.size() < kInstructionBytes) return std::nullopt;
    const Instruction at = decode(code, 0, address);
    const bool is_direct = at.kind == Kind::kJump || at.kind == Kind::kBranch;
    return Jump{address + kInstructionBytes, is_direct ? static_cast<uint64_t>(at.value) : 0,
                at.kind == Kind::kJump || at.kind == Kind::kJumpRegister || at.kind == Kind::kReturn};
  }

  bool follows_call(uint64_t pc) override {
    return decode(code_at(pc - kInstructionBytes, kInstructionBytes), 0, pc - kInstructionBytes).kind ==
           Kind::kCall;
  }

  std::optional<Frame> interrupted_caller(const Blob& blob, const Registers& registers,
                                          const Outlook& outlook) override {
    const Frame frame{registers[kPc], registers[kSp], registers[kFp]};
    const uint64_t link = link_of(registers);
    const uint64_t later_sp = frame.sp - outlook.growth;
    if (frame.pc < blob.verified_entry) return first_sound({{link, frame.sp, frame.fp}});
    if (blob.frame_bytes == 0) return std::nullopt;
    if (outlook.returns && !outlook.pops_fp) return first_sound({{link, later_sp, frame.fp}});
    if (frame.pc >= blob.frame_complete)
      return first_sound({sized_caller(blob, frame.sp), sized_caller(blob, frame.sp + kLinkBytes)});
    if (outlook.saves_fp) return first_sound({{link, later_sp + blob.frame_bytes, frame.fp}});
    return first_sound({sized_caller(blob, later_sp)});
  }

  // Samples do not hold the register with the caller's stack pointer, so that is the first that makes sense.
  std::optional<Frame> frameless_caller(const Registers& registers) override {
    constexpr uint64_t kMaxPushedBytes = 1024;
    const Frame frame{link_of(registers), registers[kSp], registers[kFp]};
    const Frame linked = linked_caller(frame.fp);
    if (frame.fp - frame.sp < kMaxPushedBytes && linked.pc == frame.pc) {
      if (const std::optional<Frame> caller =
              is_generated(linked.pc) ? first_sound({linked}) : into_jvm(linked))
        return caller;
    }
    if (!is_generated(frame.pc)) return into_jvm(frame);
    for (uint64_t pushed = 0; pushed < kMaxPushedBytes; pushed += kLinkBytes) {
      if (const std::optional<Frame> caller = first_sound({{frame.pc, frame.sp + pushed, frame.fp}}))
        return caller;
    }
    return std::nullopt;
  }

  std::optional<Taken> take_between_methods(const Registers& registers) override {
    const uint64_t pc = registers[kPc];
    if (is_in_method_entry(pc))
      return Taken{id_of_entered(registers[conventions().entered_method]), frameless_caller(registers)};
    // On the way out the frame is gone, and the time is its caller's.
    const Outlook outlook = look_ahead(pc, 0);
    const std::optional<Frame> caller =
        outlook.returns && !outlook.pops_fp ? frameless_caller(registers) : std::nullopt;
    return caller ? std::optional(Taken{std::nullopt, caller}) : std::nullopt;
  }

  // Up to where it sets the frame pointer. An intrinsic never does.
  [[nodiscard]] size_t unlinked_bytes(Bytes codelet) const override {
    for (size_t offset = 0; offset < codelet.size(); offset += kInstructionBytes) {
      const Instruction at = decode(codelet, offset, 0);
      if (at.kind == Kind::kAdd && at.first == kFrameRegister && at.base == kStackRegister && at.value > 0)
        return offset + kInstructionBytes;
    }
    return codelet.size();
  }

  static uint64_t link_of(const Registers& registers) {
    return registers[kLink] & arm64_architecture().address_mask;
  }
};

}  // namespace

std::unique_ptr<Frames> arm64_frames(const Layout& layout, const RuntimeHost& host) {
  return std::make_unique<Arm64Frames>(layout, host);
}

}  // namespace podprof::agent::hotspot
