#include "node-agent/unwind/rule_cache.h"

namespace podprof::agent {
namespace {

// About 2 MB and 4 MB.
constexpr size_t kMaxKeys = 100'000;
constexpr size_t kMaxDistinct = 20'000;

}  // namespace

bool RuleCache::has_room() const { return by_key_.size() < kMaxKeys && distinct_.size() < kMaxDistinct; }

const Rule* RuleCache::find(uint64_t key) const {
  const std::shared_lock lock(mutex_);
  const auto known = by_key_.find(key);
  return known != by_key_.end() ? known->second : nullptr;
}

const Rule* RuleCache::add(uint64_t key, const Rule& rule) {
  const std::lock_guard lock(mutex_);
  return has_room() ? by_key_[key] = &*distinct_.insert(rule).first : nullptr;
}

bool RuleCache::is_full() const {
  const std::shared_lock lock(mutex_);
  return !has_room();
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
