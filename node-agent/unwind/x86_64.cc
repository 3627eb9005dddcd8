#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <deque>

#include "node-agent/unwind/architecture.h"
#include "node-agent/unwind/instruction.h"
#include "node-agent/unwind/place.h"

namespace podprof::agent {
namespace {

constexpr int kMaxInstructions = 4000;
constexpr int64_t kCallAlignment = 16;

// One way through the function.
struct Path {
  uint64_t address = 0;
  std::optional<Place> sp = Place{kSp, 0};
  std::optional<Place> fp = Place{kFp, 0};
  std::optional<Place> sp_at_call;
  std::array<std::optional<Place>, kRegisterCount> popped_from;
  std::optional<Place>
      highest_push;  // what lies from here down is written later, and is not on the stack yet
};

void pop(Path& path, std::optional<Register> target) {
  const bool written_later = path.sp && path.highest_push && path.sp->base == path.highest_push->base &&
                             path.sp->offset <= path.highest_push->offset;
  if (target && !written_later) path.popped_from[*target] = path.sp;
  if (target == kFp) path.fp.reset();
  if (path.sp) path.sp->offset += kWordBytes;
}

void push(Path& path) {
  if (!path.sp) return;
  path.sp->offset -= kWordBytes;
  if (!path.highest_push || path.sp->offset > path.highest_push->offset) path.highest_push = path.sp;
}

// The value that an instruction gives its first operand, if that follows from the stack and frame pointers.
std::optional<Place> written_value(const Path& path, const Instruction& instruction) {
  const auto value_of = [&](std::optional<Register> source, int64_t offset) -> std::optional<Place> {
    const std::optional<Place> place = source == kSp ? path.sp : source == kFp ? path.fp : std::nullopt;
    return place ? std::optional(place->plus(offset)) : std::nullopt;
  };
  const ZydisDecodedOperand& source = instruction.operands[1];
  const bool is_constant = source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  switch (instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_MOV:
      return value_of(instruction.register_operand(1), 0);
    case ZYDIS_MNEMONIC_LEA:
      return source.mem.index == ZYDIS_REGISTER_NONE
                 ? value_of(to_register(source.mem.base), source.mem.disp.value)
                 : std::nullopt;
    case ZYDIS_MNEMONIC_ADD:
      return is_constant ? value_of(instruction.register_operand(0), source.imm.value.s) : std::nullopt;
    case ZYDIS_MNEMONIC_SUB:
      return is_constant ? value_of(instruction.register_operand(0), -source.imm.value.s) : std::nullopt;
    default:
      return std::nullopt;
  }
}

void apply(Path& path, const Instruction& instruction) {
  if (instruction.category() == ZYDIS_CATEGORY_CALL) {
    path.sp_at_call = path.sp;
  } else if (instruction.category() == ZYDIS_CATEGORY_PUSH) {
    push(path);
  } else if (instruction.category() == ZYDIS_CATEGORY_POP) {
    pop(path, instruction.register_operand(0));
  } else if (instruction.mnemonic() == ZYDIS_MNEMONIC_LEAVE) {
    path.sp = path.fp;
    pop(path, kFp);
  } else if (instruction.writes(kSp)) {
    path.sp = written_value(path, instruction);
  } else if (instruction.writes(kFp)) {
    path.fp = written_value(path, instruction);
  }
}

// The rule, if `path` stands at a return that can be this function's.
std::optional<Rule> rule_at_return(const Path& path) {
  if (!path.sp) return std::nullopt;
  const Place cfa = path.sp->plus(kWordBytes);
  if (cfa.base == kSp && cfa.offset <= 0) return std::nullopt;
  // After a call that never returns, a path runs on into the next function. Its return is then misaligned.
  if (path.sp_at_call && path.sp_at_call->base == cfa.base &&
      (cfa.offset - path.sp_at_call->offset) % kCallAlignment != 0)
    return std::nullopt;
  Rule rule = Rule::frame(cfa.base, static_cast<int32_t>(cfa.offset));
  rule.inferred = true;
  for (const Register saved : {kRbx, kFp, kR12, kR13, kR14, kR15}) {
    const std::optional<Place>& place = path.popped_from[saved];
    if (place && place->base == cfa.base)
      rule.recoveries.push_back(
          {saved, Recovery::From::kSavedAtCfa, static_cast<int32_t>(place->offset - cfa.offset)});
  }
  return rule;
}

bool traps(const Instruction& instruction) {
  const ZydisMnemonic mnemonic = instruction.mnemonic();
  return mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_INT3;
}

// A jump through a register is a tail call straight after an epilogue, and otherwise may be a switch.
bool leaves_function(const Path& path, const Instruction& instruction) {
  if (instruction.category() == ZYDIS_CATEGORY_RET) return true;
  if (instruction.category() != ZYDIS_CATEGORY_UNCOND_BR || instruction.target()) return false;
  return instruction.relative_memory(0) || (path.sp && (path.sp->base != kSp || path.sp->offset > 0));
}

// A new thread calls its start function from code that then ends the thread and halts.
bool ends_thread(const ElfFile& elf, uint64_t address) {
  constexpr int kMaxLength = 8;
  bool called_kernel = false;
  for (int i = 0; i < kMaxLength; ++i) {
    const std::optional<Instruction> instruction = Instruction::decode(elf, address);
    if (!instruction || instruction->decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) return false;
    if (traps(*instruction)) return called_kernel;
    called_kernel = instruction->mnemonic() == ZYDIS_MNEMONIC_SYSCALL;
    address = instruction->next();
  }
  return false;
}

// The straight run of instructions with which a process starts.
bool is_entry_code(const ElfFile& elf, uint64_t address) {
  constexpr uint64_t kMaxBytes = 128;
  if (elf.entry_point() == 0 || address - elf.entry_point() > kMaxBytes) return false;
  for (uint64_t at = elf.entry_point(); at < address;) {
    const std::optional<Instruction> instruction = Instruction::decode(elf, at);
    if (!instruction || traps(*instruction) || instruction->category() == ZYDIS_CATEGORY_RET ||
        instruction->category() == ZYDIS_CATEGORY_UNCOND_BR)
      return false;
    at = instruction->next();
  }
  return true;
}

Rule rule_from_code(const ElfFile& elf, uint64_t address, bool after_call) {
  if (after_call && ends_thread(elf, address)) return {.kind = Rule::Kind::kRoot};
  if (is_entry_code(elf, address)) return {.kind = Rule::Kind::kRoot};
  // Breadth first, so that the nearest return wins.
  std::deque<Path> paths{
      {.address = address, .sp_at_call = after_call ? std::optional(Place{}) : std::nullopt}};
  absl::flat_hash_set<uint64_t> visited;
  for (int budget = kMaxInstructions; budget > 0 && !paths.empty(); --budget) {
    Path path = paths.front();
    paths.pop_front();
    const std::optional<Instruction> instruction = Instruction::decode(elf, path.address);
    if (!instruction || traps(*instruction) || !visited.insert(path.address).second) continue;
    if (leaves_function(path, *instruction)) {
      if (std::optional<Rule> rule = rule_at_return(path)) return *rule;
      continue;
    }
    apply(path, *instruction);
    if (const std::optional<uint64_t> target = instruction->target();
        target && instruction->category() != ZYDIS_CATEGORY_CALL) {
      paths.push_back(path);
      paths.back().address = *target;
    }
    path.address = instruction->next();
    if (instruction->category() != ZYDIS_CATEGORY_UNCOND_BR) paths.push_back(path);
  }
  return {};
}

bool is_signal_return(const ElfFile& elf, uint64_t address, bool after_call) {
  using namespace std::string_view_literals;
  constexpr Bytes kCode = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"sv;  // mov $SYS_rt_sigreturn, %rax; syscall
  const auto starts_at = [&](uint64_t start) { return elf.bytes_at(start).starts_with(kCode); };
  return starts_at(address) ||
         (!after_call && (starts_at(address - kCode.size() + 2) || starts_at(address - kCode.size())));
}

// A ucontext_t, whose registers start 40 bytes in.
Rule signal_frame() {
  Rule rule{.kind = Rule::Kind::kFrame, .interrupted_caller = true, .no_call = true};
  int32_t offset = 40;
  for (const Register saved :
       {kR8, kR9, kR10, kR11, kR12, kR13, kR14, kR15, kRdi, kRsi, kFp, kRbx, kRdx, kRax, kRcx, kSp, kPc}) {
    rule.recoveries.push_back({saved, Recovery::From::kSavedAtCfa, offset});
    offset += kWordBytes;
  }
  return rule;
}

std::optional<uint64_t> slot_of_stub(const ElfFile& elf, const Section& plt, uint64_t address) {
  const uint64_t stub_size = plt.name == ".plt.got" && plt.bytes.starts_with('\xff') ? 8 : 16;
  const uint64_t stub = address - (address - plt.address) % stub_size;
  std::optional<Instruction> instruction = Instruction::decode(elf, stub);
  while (instruction && instruction->mnemonic() != ZYDIS_MNEMONIC_JMP &&
         instruction->next() < stub + stub_size) {
    instruction = Instruction::decode(elf, instruction->next());
  }
  return instruction && instruction->mnemonic() == ZYDIS_MNEMONIC_JMP ? instruction->relative_memory(0)
                                                                      : std::nullopt;
}

Register from_dwarf(uint64_t number) {
  return static_cast<Register>(std::min<uint64_t>(number, kRegisterCount));
}

}  // namespace

const Architecture& x86_64_architecture() {
  static constexpr Architecture kAmd64{.elf_machine = EM_X86_64,
                                       .from_dwarf = from_dwarf,
                                       .rule_from_code = rule_from_code,
                                       .follows_call = follows_call,
                                       .is_signal_return = is_signal_return,
                                       .signal_frame = signal_frame,
                                       .slot_of_stub = slot_of_stub};
  return kAmd64;
}

}  // namespace podprof::agent
