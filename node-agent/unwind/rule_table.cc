#include "node-agent/unwind/rule_table.h"

#include <algorithm>

#include "node-agent/unwind/fibers.h"
#include "node-agent/unwind/frame_program.h"

namespace podprof::agent {

RuleTable::RuleTable(const ElfFile& elf, const FrameTable& frames, RuntimeRules runtime)
    : elf_(elf),
      architecture_(architecture_of(elf)),
      frames_(frames),
      runtime_(std::move(runtime)),
      is_greenlet_library_(is_greenlet_library(elf)) {}

const Rule& RuleTable::rule_at(uint64_t address, bool after_call) {
  return cached(address, after_call, false);
}

const Rule& RuleTable::rule_from_code_at(uint64_t address, bool after_call) {
  return cached(address, after_call, true);
}

const Rule& RuleTable::cached(uint64_t address, bool after_call, bool from_code) {
  const uint64_t key = address << 2 | (from_code ? 2 : 0) | (after_call ? 1 : 0);
  for (const RuleCache* cache : {cache_.get(), own_.get()}) {
    if (const Rule* known = cache->find(key)) return *known;
  }
  thread_local Rule latest;
  latest =
      from_code ? architecture_.rule_from_code(elf_, address, after_call) : work_out(address, after_call);
  const Rule* kept = (latest.expressions.empty() ? *cache_ : *own_).add(key, latest);
  return kept != nullptr ? *kept : latest;
}

void RuleTable::clear() {
  cache_ = shared_->current(cache_.get());
  own_ = std::make_unique<RuleCache>();
}

void RuleTable::clear_if_full() {
  if (cache_->is_full() || own_->is_full()) clear();
  cache_ = shared_->current();  // another copy may have cleared it
}

void RuleTable::share(std::shared_ptr<SharedRules> rules) {
  shared_ = std::move(rules);
  cache_ = shared_->current();
}

bool RuleTable::can_return_to(uint64_t address) const {
  return architecture_.follows_call(elf_, address) || architecture_.is_signal_return(elf_, address, true);
}

Rule RuleTable::work_out(uint64_t address, bool after_call) const {
  if (architecture_.is_signal_return(elf_, address, after_call)) return architecture_.signal_frame();
  // A call that never returns can be its function's last instruction.
  const uint64_t inside = after_call ? address - 1 : address;
  if (std::optional<Rule> rule = runtime_ ? runtime_(inside) : std::nullopt) return *std::move(rule);
  if (after_call && is_greenlet_library_ && runs_greenlet(elf_, address)) return {.kind = Rule::Kind::kRoot};
  if (after_call && ends_boost_fiber(elf_, address)) return {.kind = Rule::Kind::kRoot, .no_call = true};
  const std::optional<FrameDescription> function = frames_.find(inside);
  const bool follows_no_call = after_call && !architecture_.follows_call(elf_, address);
  if (follows_no_call && (!function || function->start + function->size == address)) {
    // makecontext starts a fiber with the first byte of a function as its return address.
    const std::optional<FrameDescription> next = frames_.find(address);
    if (next && next->start == address)
      return {.kind = Rule::Kind::kRoot, .no_call = true, .follows_no_call = true};
  }
  Rule rule = function ? described(*function, address, after_call)
                       : architecture_.rule_from_code(elf_, address, after_call);
  rule.follows_no_call = follows_no_call;
  return rule;
}

Rule RuleTable::described(const FrameDescription& function, uint64_t address, bool after_call) const {
  Rule rule = rule_from_description(function, after_call ? address - 1 : address, architecture_);
  // Where GCC realigns a frame, it says that the frame pointer points to its saved value, and goes on saying
  // so after the epilogue has restored it.
  const bool is_doubtful =
      !after_call && !rule.cfa_is_expression && !rule.interrupted_caller &&
      std::ranges::any_of(rule.recoveries, [](const Recovery& recovery) {
        return recovery.target == kFp && recovery.from == Recovery::From::kSavedAtExpression;
      });
  if (!is_doubtful) return rule;
  Rule read = architecture_.rule_from_code(elf_, address, after_call);
  return read.kind == Rule::Kind::kFrame ? read : rule;
}

}  // namespace podprof::agent
