#include "node-agent/unwind/rule_table.h"

#include "node-agent/unwind/frame_program.h"

namespace podprof::agent {
namespace {

constexpr size_t kMaxRules = 50'000;  // about 6 MB

}  // namespace

const Rule& RuleTable::rule_at(uint64_t address, bool after_call) {
  const uint64_t key = address << 1 | (after_call ? 1 : 0);
  if (const auto known = rules_.find(key); known != rules_.end()) return known->second;
  if (rules_.size() == kMaxRules) rules_.clear();
  return rules_.emplace(key, work_out(address, after_call)).first->second;
}

bool RuleTable::can_return_to(uint64_t address) const {
  return architecture_.follows_call(elf_, address) || architecture_.is_signal_return(elf_, address, true);
}

Rule RuleTable::work_out(uint64_t address, bool after_call) const {
  if (architecture_.is_signal_return(elf_, address, after_call)) return architecture_.signal_frame();
  // A call that never returns can be its function's last instruction.
  const uint64_t inside = after_call ? address - 1 : address;
  if (std::optional<Rule> rule = runtime_ ? runtime_(inside) : std::nullopt) return *std::move(rule);
  const std::optional<FrameDescription> function = frames_.find(inside);
  if (after_call && (!function || function->start + function->size == address) &&
      !architecture_.follows_call(elf_, address)) {
    // makecontext starts a fiber with the first byte of a function as its return address.
    const std::optional<FrameDescription> next = frames_.find(address);
    if (next && next->start == address) return {.kind = Rule::Kind::kRoot, .no_call = true};
  }
  return function ? rule_from_description(*function, inside, architecture_)
                  : architecture_.rule_from_code(elf_, address, after_call);
}

}  // namespace podprof::agent
