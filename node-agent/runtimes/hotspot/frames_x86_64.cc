#include <algorithm>

#include "node-agent/runtimes/hotspot/frames.h"
#include "node-agent/unwind/instruction.h"

namespace podprof::agent::hotspot {
namespace {

using namespace std::string_view_literals;

// While the interpreter or an adapter enters a method.
constexpr Register kCallersSp = kR13;
constexpr Register kEntryReturnAddress = kRax;
// While the interpreter leaves one.
constexpr Register kExitReturnAddress = kR13;
constexpr Register kExitCallersSp = kRbx;

class X86Frames final : public Frames {
 public:
  X86Frames(const Layout& layout, const RuntimeHost& host)
      : Frames(layout, host,
               {.thread = kR15,
                .bytecode = kR13,
                .entered_method = kRbx,
                .bytecode_slot = (layout.jdk <= 8 ? 7 : 8) * uint64_t{kWordBytes}}) {}

 private:
  Outlook look_ahead(uint64_t pc, uint64_t goal) override {
    constexpr uint64_t kEpilogueBytes = 32;
    constexpr uint64_t kPrologueBytes = 256;
    const std::string code = code_at(pc, goal > pc ? std::min(goal - pc, kPrologueBytes) : kEpilogueBytes);
    Outlook outlook;
    uint64_t at = pc;
    while (const std::optional<Instruction> next = Instruction::decode(from(code, at - pc), at)) {
      at = next->next();
      const ZydisDecodedOperand& source = next->operands[1];
      const bool moves_sp = next->register_operand(0) == kSp && source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
      if (next->category() == ZYDIS_CATEGORY_PUSH) {
        outlook.growth += kWordBytes;
        outlook.saves_fp |= next->register_operand(0) == kFp;
      } else if (next->category() == ZYDIS_CATEGORY_POP) {
        outlook.growth -= kWordBytes;
        outlook.pops_fp |= next->register_operand(0) == kFp;
      } else if (moves_sp && next->mnemonic() == ZYDIS_MNEMONIC_SUB) {
        outlook.growth += source.imm.value.s;
      } else if (moves_sp && next->mnemonic() == ZYDIS_MNEMONIC_ADD) {
        outlook.growth -= source.imm.value.s;
      } else if (next->mnemonic() == ZYDIS_MNEMONIC_MOV && next->register_operand(1) == kFp) {
        outlook.saves_fp = true;
      } else if (goal <= pc && (next->writes(kSp) || next->category() == ZYDIS_CATEGORY_UNCOND_BR)) {
        outlook.returns = next->category() == ZYDIS_CATEGORY_RET;
        break;
      }
    }
    return outlook;
  }

  [[nodiscard]] std::optional<Jump> decode_jump(Bytes code, uint64_t address) const override {
    const std::optional<Instruction> at = Instruction::decode(code, address);
    if (!at) return std::nullopt;
    const bool always = at->category() == ZYDIS_CATEGORY_UNCOND_BR;
    const bool jumps = always || at->category() == ZYDIS_CATEGORY_COND_BR;
    return Jump{at->next(), jumps ? at->target().value_or(0) : 0,
                always || at->category() == ZYDIS_CATEGORY_RET};
  }

  // Generated code calls directly, or through a register.
  bool follows_call(uint64_t pc) override {
    const std::string code = code_at(pc - 5, 5);
    return code.size() == 5 && (code[0] == '\xe8' || (code[3] == '\xff' && (code[4] & 0xf8) == 0xd0));
  }

  std::optional<Frame> interrupted_caller(const Blob& blob, const Registers& registers,
                                          const Outlook& outlook) override {
    const Frame frame{registers[kPc], registers[kSp], registers[kFp]};
    const bool in_prologue = frame.pc < blob.frame_complete;
    const uint64_t later_sp = frame.sp - outlook.growth;
    if (frame.pc < blob.verified_entry)
      return first_sound({{word(frame.sp), frame.sp + kWordBytes, frame.fp}});
    if (outlook.returns) {
      const uint64_t fp = outlook.pops_fp ? word(later_sp - kWordBytes) : frame.fp;
      return first_sound({{word(later_sp), later_sp + kWordBytes, fp}});
    }
    if (blob.frame_bytes == 0) return std::nullopt;
    Frame caller = sized_caller(blob, in_prologue ? later_sp : frame.sp);
    if (in_prologue && outlook.saves_fp) caller.fp = frame.fp;
    return first_sound({caller, sized_caller(blob, later_sp)});
  }

  std::optional<Frame> frameless_caller(const Registers& registers) override {
    const Frame frame{registers[kPc], registers[kSp], registers[kFp]};
    std::optional<Frame> caller = caller_in_slot(frame, 0);
    if (!caller) caller = into_jvm({word(frame.sp), frame.sp + kWordBytes, frame.fp});
    // An adapter between compiled and interpreted code moves the return address as the interpreter does.
    const uint64_t sp = registers[kCallersSp];
    if (caller || sp - frame.sp >= kMaxFrameBytes) return caller;
    return first_sound({{word(frame.sp), sp, frame.fp}, {registers[kEntryReturnAddress], sp, frame.fp}});
  }

  std::optional<Taken> take_between_methods(const Registers& registers) override {
    const Frame frame{registers[kPc], registers[kSp], registers[kFp]};
    const uint64_t entered = registers[conventions().entered_method];
    if (is_in_method_entry(frame.pc)) {
      // The return address is lifted off the stack to make room for the locals.
      const uint64_t sp = registers[kCallersSp];
      const std::optional<Frame> caller = first_sound({{word(frame.sp), sp, frame.fp},
                                                       {registers[kEntryReturnAddress], sp, frame.fp},
                                                       {word(frame.sp + kWordBytes), sp, frame.fp}});
      return Taken{id_of_entered(entered), caller ? caller : search_caller(frame, &registers)};
    }
    if (const uint64_t built = frame.fp - frame.sp; built < conventions().bytecode_slot) {
      Frame caller = linked_caller(frame.fp);
      caller.sp = built < kCallersSpSlot ? registers[kCallersSp] : word(frame.fp - kCallersSpSlot);
      if (is_sound(caller))
        return Taken{id_of_entered(built < kMethodSlot ? entered : word(frame.fp - kMethodSlot)), caller};
    }
    // On the way out the frame is gone, and the time is its caller's.
    const uint64_t sp = registers[kExitCallersSp];
    if (sp - frame.sp >= kMaxFrameBytes) return std::nullopt;
    const std::optional<Frame> caller =
        first_sound({{registers[kExitReturnAddress], sp, frame.fp}, {word(frame.sp), sp, frame.fp}});
    return caller ? std::optional(Taken{std::nullopt, caller}) : std::nullopt;
  }

  // push %rax; push %rbp; mov %rsp, %rbp. An intrinsic has no frame, and so none of this.
  [[nodiscard]] size_t unlinked_bytes(Bytes codelet) const override {
    const size_t link =
        std::min(codelet.find("\x50\x55\x48\x8b\xec"sv), codelet.find("\x50\x55\x48\x89\xe5"sv));
    return link == Bytes::npos ? codelet.size() : link + 5;
  }
};

}  // namespace

std::unique_ptr<Frames> x86_64_frames(const Layout& layout, const RuntimeHost& host) {
  return std::make_unique<X86Frames>(layout, host);
}

}  // namespace podprof::agent::hotspot
