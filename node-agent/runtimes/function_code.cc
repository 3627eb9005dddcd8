#include "node-agent/runtimes/function_code.h"

#include "node-agent/elf/symbol_table.h"
#include "node-agent/unwind/architecture.h"
#include "node-agent/unwind/arm64_instruction.h"
#include "node-agent/unwind/frame_table.h"

namespace podprof::agent {

FunctionCode FunctionCode::exported(const ElfFile& elf, std::string_view name) {
  const std::optional<Elf64_Sym> symbol = find_export(elf, name);
  return symbol ? FunctionCode(elf, {symbol->st_value, symbol->st_size}) : FunctionCode();
}

FunctionCode FunctionCode::at(const ElfFile& elf, uint64_t start) {
  const std::optional<FrameDescription> found = FrameTable(elf).find(start);
  return found && found->start == start ? FunctionCode(elf, {start, found->size}) : FunctionCode();
}

FunctionCode::FunctionCode(const ElfFile& elf, Part hot) : elf_(&elf), hot_(hot) {
  constexpr uint64_t kMaxBytes = 1 << 20;
  hot_.size = std::min(hot_.size, kMaxBytes);
  search([&](const Instruction& at) {
    const std::optional<uint64_t> target =
        at.category() == ZYDIS_CATEGORY_COND_BR ? at.target() : std::nullopt;
    if (!target || hot_.holds(*target)) return false;
    if (const std::optional<FrameDescription> cold = FrameTable(elf).find(*target))
      cold_ = {cold->start, cold->size};
    return true;
  });
}

std::vector<FunctionCode::Reference> FunctionCode::references() const {
  using Kind = Reference::Kind;
  if (elf_ != nullptr && architecture_of(*elf_).elf_machine == EM_AARCH64) return arm64_references();
  std::vector<Reference> found;
  search([&](const Instruction& at) {
    if (at.mnemonic() == ZYDIS_MNEMONIC_CALL)
      found.push_back({Kind::kCall, at.address, at.target().value_or(0)});
    if (at.mnemonic() == ZYDIS_MNEMONIC_JMP)
      found.push_back({Kind::kJump, at.address, at.target().value_or(0)});
    if (const std::optional<uint64_t> word = at.relative_memory(1))
      found.push_back(
          {at.mnemonic() == ZYDIS_MNEMONIC_LEA ? Kind::kAddress : Kind::kLoad, at.address, *word});
    return false;
  });
  return found;
}

// An address takes two instructions there: one for its page, and a later one for the rest.
std::vector<FunctionCode::Reference> FunctionCode::arm64_references() const {
  using Kind = Reference::Kind;
  using Does = arm64::Instruction::Kind;
  std::vector<Reference> found;
  std::array<uint64_t, arm64::kOther + 1> known{};  // by register
  for (uint64_t address = hot_.start; hot_.holds(address); address += arm64::kInstructionBytes) {
    const arm64::Instruction at = arm64::Instruction::decode(*elf_, address);
    const auto value = static_cast<uint64_t>(at.value);
    if (at.kind == Does::kCall || at.kind == Does::kJump)
      found.push_back({at.kind == Does::kCall ? Kind::kCall : Kind::kJump, address, value});
    const bool completes = (at.kind == Does::kAdd || at.kind == Does::kLoad) && known.at(at.base) != 0;
    if (completes)
      found.push_back(
          {at.kind == Does::kAdd ? Kind::kAddress : Kind::kLoad, address, known.at(at.base) + value});
    if (at.kind == Does::kStore) continue;
    known.at(at.first) = at.kind == Does::kPage               ? value
                         : completes && at.kind == Does::kAdd ? found.back().to
                                                              : 0;
  }
  return found;
}

void FunctionCode::search(const std::function<bool(const Instruction&)>& visit) const {
  if (elf_ == nullptr || architecture_of(*elf_).elf_machine != EM_X86_64) return;
  for (uint64_t address = hot_.start; hot_.holds(address);) {
    const std::optional<Instruction> at = Instruction::decode(*elf_, address);
    if (!at || visit(*at)) return;
    address = at->next();
  }
}

}  // namespace podprof::agent
