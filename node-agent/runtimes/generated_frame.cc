#include "node-agent/runtimes/generated_frame.h"

#include "node-agent/unwind/caller.h"
#include "node-agent/unwind/instruction.h"

namespace podprof::agent {
namespace {

constexpr int kCheckedCallers = 3;
constexpr int kCalleeSavedRegisters = 6;

// Calls of known functions leave their return addresses all over a frame's unused words.
bool follows_call_through_pointer(const CodeMap& map, uint64_t word) {
  constexpr std::string_view kCallThroughTable = "\xff\x15";
  constexpr uint64_t kItsBytes = 6;
  const std::optional<CodeMap::Code> code = map.find_code(word - 1);
  if (!code || code->rules == nullptr) return false;
  const ElfFile& elf = code->rules->elf();
  const uint64_t address = code->address + 1;
  return follows_call(elf, address) && !direct_callee(elf, address) &&
         !elf.bytes_at(address - kItsBytes).starts_with(kCallThroughTable);
}

}  // namespace

bool is_in_generated_code(const Cursor& cursor) {
  const std::optional<CodeMap::Code> code = cursor.code->find_code(cursor.registers[kPc]);
  return code && code->rules == nullptr;
}

bool leads_to_callers(Cursor frame, Memory& stack, int least_native_frames) {
  for (int step = 0; step <= kCheckedCallers; ++step) {
    const std::optional<CodeMap::Code> code = frame.code->find_code(frame.registers[kPc]);
    if (!code) return false;
    if (code->rules == nullptr) return step >= least_native_frames;
    const Rule& rule = code->rules->rule_at(code->address, frame.after_call);
    if (rule.follows_no_call) return false;
    if (rule.kind != Rule::Kind::kFrame || step == kCheckedCallers) return step > 0;
    const std::optional<Registers> caller = caller_by(rule, frame.registers, stack, host_architecture());
    if (!caller || (*caller)[kSp] <= frame.registers[kSp]) return false;
    if ((*caller)[kPc] == 0) return step > 0;  // a fiber begins here
    frame.registers = *caller;
    frame.after_call = true;
  }
  return true;
}

bool leave_called_code(Cursor& cursor, Memory& stack, uint64_t max_bytes, int least_native_frames) {
  if (host_architecture().has_link_register) return false;
  const uint64_t sp = cursor.registers[kSp];
  for (uint64_t slot = sp; slot < sp + max_bytes; slot += kWordBytes) {
    Cursor caller = cursor;
    caller.after_call = true;
    caller.registers[kPc] = stack.read_word(slot).value_or(0);
    caller.registers[kSp] = slot + kWordBytes;
    if (caller.registers[kSp] % (2 * kWordBytes) != 0 ||
        !follows_call_through_pointer(*cursor.code, caller.registers[kPc]))
      continue;
    // The caller's frame pointer is still in the register, or among those that were pushed first.
    for (int pushed = 0; pushed <= kCalleeSavedRegisters; ++pushed) {
      if (pushed > 0) caller.registers[kFp] = stack.read_word(slot - pushed * kWordBytes).value_or(0);
      if (!leads_to_callers(caller, stack, least_native_frames)) continue;
      cursor = caller;
      return true;
    }
  }
  return false;
}

}  // namespace podprof::agent
