// Encodings are those of the A64 instruction set. Debian 12's one library for it, Capstone 4, does not know
// the instructions of pointer authentication.
#include "node-agent/unwind/arm64_instruction.h"

#include <optional>

namespace podprof::agent::arm64 {
namespace {

using Kind = Instruction::Kind;

class Word {
 public:
  explicit Word(uint32_t bits) : bits_(bits) {}

  [[nodiscard]] bool is(uint32_t mask, uint32_t pattern) const { return (bits_ & mask) == pattern; }
  [[nodiscard]] int64_t field(int low, int width) const { return bits_ >> low & ((1U << width) - 1); }
  [[nodiscard]] int64_t signed_field(int low, int width) const {
    return field(low, width) - (field(low + width - 1, 1) << width);
  }
  [[nodiscard]] uint8_t register_or_sp(int low) const { return static_cast<uint8_t>(field(low, 5)); }
  // Here 31 is the register that is always zero.
  [[nodiscard]] uint8_t data_register(int low, bool is_whole = true) const {
    return is_whole && register_or_sp(low) != kStackRegister ? register_or_sp(low) : kOther;
  }

 private:
  uint32_t bits_;
};

std::optional<Instruction> decode_control(Word word, uint64_t address) {
  const auto to = [&](Kind kind, int low, int width) {
    const uint64_t target = address + word.signed_field(low, width) * kInstructionBytes;
    return Instruction{.kind = kind, .value = static_cast<int64_t>(target)};
  };
  if (word.is(0xfc000000, 0x14000000)) return to(Kind::kJump, 0, 26);
  if (word.is(0xfc000000, 0x94000000)) return to(Kind::kCall, 0, 26);
  if (word.is(0xff000000, 0x54000000) || word.is(0x7e000000, 0x34000000))  // b.cond, cbz
    return to(Kind::kBranch, 5, 19);
  if (word.is(0x7e000000, 0x36000000)) return to(Kind::kBranch, 5, 14);  // tbz
  // br, blr and ret, with or without authentication.
  if (word.is(0xfefff000, 0xd61f0000))
    return Instruction{.kind = Kind::kJumpRegister, .base = word.data_register(5)};
  if (word.is(0xfefff000, 0xd63f0000)) return Instruction{.kind = Kind::kCall};
  if (word.is(0xfffff000, 0xd65f0000)) return Instruction{.kind = Kind::kReturn};
  if (word.is(0xffff0000, 0) || word.is(0xffe0001f, 0xd4200000))  // udf, brk
    return Instruction{.kind = Kind::kTrap};
  return std::nullopt;
}

std::optional<Instruction> decode_arithmetic(Word word, uint64_t address) {
  const int64_t sign = word.field(30, 1) != 0 ? -1 : 1;
  if (word.is(0xbf800000, 0x91000000)) {  // add, sub, and mov to or from sp
    return Instruction{.kind = Kind::kAdd,
                       .first = word.register_or_sp(0),
                       .base = word.register_or_sp(5),
                       .value = sign * (word.field(10, 12) << 12 * word.field(22, 1))};
  }
  if (word.is(0xbfe00000, 0x8b200000)) {  // add and sub of an extended register
    return Instruction{.kind = Kind::kAddRegister,
                       .first = word.register_or_sp(0),
                       .second = word.data_register(16),
                       .base = word.register_or_sp(5),
                       .value = sign * (1 << word.field(10, 3))};
  }
  if (word.is(0x7fc00000, 0x52800000)) {  // movz, into the low half
    return Instruction{.kind = Kind::kConstant,
                       .first = word.data_register(0),
                       .value = word.field(5, 16) << 16 * word.field(21, 1)};
  }
  if (word.is(0x9f000000, 0x90000000)) {  // adrp
    constexpr uint64_t kPageBytes = 4096;
    const uint64_t page = address / kPageBytes + word.signed_field(5, 19) * 4 + word.field(29, 2);
    return Instruction{.kind = Kind::kPage,
                       .first = word.data_register(0),
                       .value = static_cast<int64_t>(page * kPageBytes)};
  }
  return std::nullopt;
}

std::optional<Instruction> decode_transfer(Word word) {
  constexpr int64_t kStepAfter = 1;
  constexpr int64_t kStepBefore = 3;
  const bool is_vector = word.field(26, 1) != 0;
  const int64_t size = word.field(30, 2);
  Instruction transfer{.kind = word.field(22, 1) != 0 ? Kind::kLoad : Kind::kStore,
                       .first = word.data_register(0, !is_vector && word.is(0xc0800000, 0xc0000000)),
                       .base = word.register_or_sp(5)};
  int64_t mode = 0;
  if (word.is(0x3a000000, 0x28000000)) {  // ldp, stp
    transfer.first = word.data_register(0, !is_vector && size == 2);
    transfer.second = word.data_register(10, !is_vector && size == 2);
    transfer.value = word.signed_field(15, 7) * (4 << (is_vector ? size : size / 2));
    mode = word.field(23, 2);
  } else if (word.is(0x3b200000, 0x38000000)) {  // ldr and str with a signed offset
    transfer.value = word.signed_field(12, 9);
    mode = word.field(10, 2);
  } else if (word.is(0x3b000000, 0x39000000)) {  // and with a scaled one
    transfer.value = word.field(10, 12) << size;
  } else {
    return std::nullopt;
  }
  if (mode == kStepAfter || mode == kStepBefore) transfer.step = transfer.value;
  if (mode == kStepAfter) transfer.value = 0;
  return transfer;
}

}  // namespace

Instruction Instruction::decode(const ElfFile& elf, uint64_t address) {
  return decode(read_at<uint32_t>(elf.bytes_at(address), 0), address);
}

Instruction Instruction::decode(uint32_t word, uint64_t address) {
  if (const std::optional<Instruction> control = decode_control(Word(word), address)) return *control;
  if (const std::optional<Instruction> transfer = decode_transfer(Word(word))) return *transfer;
  return decode_arithmetic(Word(word), address).value_or(Instruction{});
}

}  // namespace podprof::agent::arm64
