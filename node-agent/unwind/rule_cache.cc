#include "node-agent/unwind/rule_cache.h"

namespace podprof::agent {

const Rule* RuleCache::find(uint64_t key) const {
  const std::shared_lock lock(mutex_);
  const auto known = rules_.find(key);
  return known != rules_.end() ? &known->second : nullptr;
}

const Rule* RuleCache::add(uint64_t key, const Rule& rule) {
  const std::lock_guard lock(mutex_);
  return rules_.size() < kMaxRules ? &rules_.try_emplace(key, rule).first->second : nullptr;
}

bool RuleCache::is_full() const {
  const std::shared_lock lock(mutex_);
  return rules_.size() >= kMaxRules;
}

std::shared_ptr<RuleCache> SharedRules::current(const RuleCache* outworn) {
  const std::lock_guard lock(mutex_);
  if (current_.get() == outworn) current_ = std::make_shared<RuleCache>();
  return current_;
}

std::shared_ptr<SharedRules> RulesByFile::of(const std::string& tenant, const std::string& identity) {
  const std::lock_guard lock(mutex_);
  if (files_.size() > next_pruning_) {
    absl::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
    next_pruning_ = 2 * files_.size();
  }
  std::weak_ptr<SharedRules>& known = files_[{tenant, identity}];
  std::shared_ptr<SharedRules> rules = known.lock();
  if (!rules) known = rules = std::make_shared<SharedRules>();
  return rules;
}

}  // namespace podprof::agent
