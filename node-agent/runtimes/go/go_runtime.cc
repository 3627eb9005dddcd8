#include "node-agent/runtimes/go/go_runtime.h"

#include "bpf/go_layout.h"
#include "node-agent/unwind/instruction.h"

namespace podprof::agent {
namespace {

Rule::Kind kind_of(const GoTable::Function& function) {
  using Kind = Rule::Kind;
  const std::string_view name = function.name;
  // Go's own tracebacks stop at the signal handler, but the kernel's frame above it leads on.
  if (function.is_root) return name == "runtime.sigtramp" ? Kind::kFrame : Kind::kRoot;
  // The wrappers between Go's two calling conventions have the same names, but are ordinary functions.
  if (!function.moves_sp) return Kind::kFrame;
  if (name == "runtime.systemstack" || name == "runtime.asmcgocall") return Kind::kGoParks;
  if (name == "runtime.morestack") return Kind::kGoGrows;
  if (name == "runtime.mcall" || name == "runtime.clone" || name == "gogo") return Kind::kGoLeaves;
  return name == "runtime.cgocallback" ? Kind::kGoCallback : Kind::kGoBorrows;
}

}  // namespace

std::optional<Rule> go_rule_at(const GoTable& table, uint64_t address) {
  const std::optional<GoTable::Function> function = table.function_at(address);
  const int32_t size = function ? table.frame_size(*function, address).value_or(-1) : -1;
  if (size < 0) return std::nullopt;
  Rule rule = Rule::frame(kSp, static_cast<int32_t>(size + kWordBytes));
  if (size > 0) rule.recoveries.push_back({kFp, Recovery::From::kSavedAtCfa, -2 * kWordBytes});
  rule.kind = kind_of(*function);
  rule.hidden = function->name == "runtime.systemstack_switch";
  // The signal handler makes it look as if the interrupted instruction had called these.
  rule.interrupted_caller = function->name == "runtime.asyncPreempt" || function->name == "runtime.sigpanic";
  return rule;
}

std::optional<GoThreads> find_go_threads(const ElfFile& elf, const GoTable& table) {
  // This function starts by loading the goroutine: from %fs:OFFSET, or from %fs:(REGISTER) after OFFSET was
  // moved there.
  const std::optional<GoTable::Function> function = table.function_named("runtime.stackcheck");
  uint64_t address = function ? function->entry : 0;
  for (int i = 0; function && i < 4; ++i) {
    const std::optional<Instruction> instruction = Instruction::decode(elf, address);
    if (!instruction) break;
    const ZydisDecodedOperand& source = instruction->operands[1];
    const bool is_move = instruction->mnemonic() == ZYDIS_MNEMONIC_MOV;
    int64_t offset = is_move && source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? source.imm.value.s : 0;
    if (is_move && source.type == ZYDIS_OPERAND_TYPE_MEMORY && source.mem.segment == ZYDIS_REGISTER_FS)
      offset = source.mem.disp.value;
    if (offset < 0) return GoThreads{static_cast<int32_t>(offset), table.links("crosscall2")};
    address = instruction->next();
  }
  return std::nullopt;
}

Goroutine read_goroutine(const GoThreads& threads, uint64_t thread_pointer, StackMemory& memory) {
  const auto word = [&](uint64_t address) { return memory.read_word(address).value_or(0); };
  const uint64_t m = word(word(thread_pointer + threads.g_offset) + G_M);
  for (const uint64_t g : {word(m + M_CURG), word(m + M_CURG_BEFORE_1_25)}) {
    if (g == 0 || word(g + G_M) != m) continue;
    return {.stack_low = word(g + G_STACK_LOW),
            .stack_high = word(g + G_STACK_HIGH),
            .parked_pc = word(g + G_SCHED_PC),
            .parked_sp = word(g + G_SCHED_SP),
            .system_sp = threads.uses_cgo ? word(word(m + M_G0) + G_SCHED_SP) : 0};
  }
  return {};
}

}  // namespace podprof::agent
