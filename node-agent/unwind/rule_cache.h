#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_set.h>

#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "node-agent/unwind/rule.h"

namespace podprof::agent {

// Rules that have been worked out. It only grows, so a rule stays valid for as long as the cache is held.
// Thread-safe.
class RuleCache {
 public:
  [[nodiscard]] const Rule* find(uint64_t key) const;
  // Null if it is full.
  const Rule* add(uint64_t key, const Rule& rule);
  [[nodiscard]] bool is_full() const;

 private:
  [[nodiscard]] bool has_room() const;

  mutable std::shared_mutex mutex_;
  absl::flat_hash_map<uint64_t, const Rule*> by_key_;
  // Most addresses have one of a few rules, which thus stay in the processor's caches.
  absl::node_hash_set<Rule> distinct_;
};

// The cache that all copies of one file use at present. Others may be reading it, so it is replaced, and
// never emptied. Thread-safe.
class SharedRules {
 public:
  // A new one if that is `outworn`.
  std::shared_ptr<RuleCache> current(const RuleCache* outworn = nullptr);

 private:
  std::mutex mutex_;
  std::shared_ptr<RuleCache> current_ = std::make_shared<RuleCache>();
};

// Finds the rules that a tenant has for a file, for as long as anyone holds them. Thread-safe.
class RulesByFile {
 public:
  std::shared_ptr<SharedRules> of(const std::string& tenant, const std::string& identity);

 private:
  std::mutex mutex_;
  absl::flat_hash_map<std::pair<std::string, std::string>, std::weak_ptr<SharedRules>> files_;
  size_t next_pruning_ = 0;  // a number of files
};

}  // namespace podprof::agent
