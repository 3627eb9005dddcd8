#include "node-agent/runtimes/ruby/internals.h"

#include "node-agent/unwind/frame_table.h"

namespace podprof::agent::ruby {
namespace {

using Model = ThreadLocal::Model;
using Kind = FunctionCode::Reference::Kind;

// Where the function's last act is to call another.
FunctionCode tail_callee(const ElfFile& elf, const FunctionCode& function) {
  for (const auto& [kind, from, to] : function.references()) {
    const FunctionCode callee =
        kind == Kind::kJump && !function.holds(to) ? FunctionCode::at(elf, to) : FunctionCode();
    if (callee.size() > 0) return callee;
  }
  return {};
}

// From an instruction that refers to the variable's entry in the global offset table.
Model model_of(const Instruction& at) {
  if (at.mnemonic() != ZYDIS_MNEMONIC_LEA) return Model::kOffset;
  return at.register_operand(0) == kRdi ? Model::kModule : Model::kDescriptor;
}

ContextVariable displaced(const ThreadLocal& variable, int64_t offset) {
  if (variable.model == Model::kFixed) return {{Model::kFixed, variable.at + offset}};
  return {variable, offset};
}

}  // namespace

// The function begins by reading it, in any of the ways in which code reaches a thread-local variable.
std::optional<ContextVariable> find_context_variable(const ElfFile& elf) {
  if (const std::optional<ThreadLocal> exported = find_thread_local(elf, "ruby_current_ec"))
    return ContextVariable{*exported};
  std::optional<ThreadLocal> variable;
  std::optional<ContextVariable> found;
  FunctionCode::exported(elf, "rb_profile_frames").search([&](const Instruction& at) {
    const ZydisDecodedOperand& source = at.operands[1];
    if (at.mnemonic() != ZYDIS_MNEMONIC_LEA && at.mnemonic() != ZYDIS_MNEMONIC_MOV) return false;
    if (source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && source.imm.value.s < 0)
      variable = {Model::kFixed, source.imm.value.u};
    if (source.type != ZYDIS_OPERAND_TYPE_MEMORY) return false;
    const bool is_local = source.mem.segment == ZYDIS_REGISTER_FS;
    const int64_t offset = source.mem.disp.value;
    if (const std::optional<uint64_t> entry = at.relative_memory(1)) {
      variable = {model_of(at), *entry};
    } else if (is_local && source.mem.base == ZYDIS_REGISTER_NONE) {
      if (offset < 0) found = {{Model::kFixed, static_cast<uint64_t>(offset)}};
      if (offset == 0 && !variable) variable = {Model::kFixed, 0};
    } else if (variable && (is_local || source.mem.base == ZYDIS_REGISTER_RAX)) {
      found = displaced(*variable, offset);
    }
    return found.has_value();
  });
  return found;
}

FunctionCode find_loop_entry(const ElfFile& elf) {
  const FunctionCode exported = FunctionCode::exported(elf, "rb_vm_exec");
  return exported.size() > 0 ? exported : tail_callee(elf, FunctionCode::exported(elf, "rb_iseq_eval"));
}

FunctionCode find_loop(const ElfFile& elf, const FunctionCode& entry) {
  constexpr uint64_t kLeastBytes = 12 << 10;  // no other callee is half as large
  const FrameTable functions(elf);
  for (const auto& [kind, from, to] : entry.references()) {
    const std::optional<FrameDescription> callee = kind == Kind::kCall ? functions.find(to) : std::nullopt;
    if (callee && callee->start == to && callee->size >= kLeastBytes) return FunctionCode::at(elf, to);
  }
  return {};
}

std::vector<uint64_t> find_symbol_table_candidates(const ElfFile& elf) {
  constexpr size_t kMaxCandidates = 64;
  constexpr uint64_t kTableInSymbols = 16;
  std::vector<uint64_t> candidates;
  const auto note = [&](const FunctionCode& function) {
    for (const auto& [kind, from, to] : function.references()) {
      if ((kind == Kind::kLoad || kind == Kind::kAddress) && candidates.size() < kMaxCandidates)
        candidates.push_back(to + (kind == Kind::kAddress ? kTableInSymbols : 0));
    }
  };
  const FunctionCode lookup = FunctionCode::exported(elf, "rb_id2str");
  note(lookup);
  for (const auto& [kind, from, to] : lookup.references()) {
    const bool leaves = (kind == Kind::kCall || kind == Kind::kJump) && !lookup.holds(to);
    if (leaves && candidates.size() < kMaxCandidates) note(FunctionCode::at(elf, to));
  }
  return candidates;
}

}  // namespace podprof::agent::ruby
