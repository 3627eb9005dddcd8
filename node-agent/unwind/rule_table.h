#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "node-agent/unwind/architecture.h"
#include "node-agent/unwind/frame_table.h"
#include "node-agent/unwind/rule_cache.h"

namespace podprof::agent {

// The unwind rules of one file, worked out for each address as it is first met. Several threads may ask for
// rules at once, but not while another method runs.
class RuleTable {
 public:
  // A language runtime's rule for an address that it owns.
  using RuntimeRules = std::function<std::optional<Rule>(uint64_t address)>;

  RuleTable(const ElfFile& elf, const FrameTable& frames, RuntimeRules runtime = {});

  [[nodiscard]] const ElfFile& elf() const { return elf_; }
  // `after_call` says that `address` is a return address. The rule is valid until the thread's next call.
  const Rule& rule_at(uint64_t address, bool after_call);
  // The same from the instructions alone, for where the unwind data proves wrong.
  const Rule& rule_from_code_at(uint64_t address, bool after_call);
  [[nodiscard]] bool can_return_to(uint64_t address) const;
  void clear();
  void clear_if_full();
  // With the other copies of the same file.
  void share(std::shared_ptr<SharedRules> rules);

 private:
  const Rule& cached(uint64_t address, bool after_call, bool from_code);
  [[nodiscard]] Rule work_out(uint64_t address, bool after_call) const;
  [[nodiscard]] Rule described(const FrameDescription& function, uint64_t address, bool after_call) const;

  const ElfFile& elf_;
  const Architecture& architecture_;
  const FrameTable& frames_;
  RuntimeRules runtime_;
  bool is_greenlet_library_;
  std::shared_ptr<SharedRules> shared_ = std::make_shared<SharedRules>();
  std::shared_ptr<RuleCache> cache_ = shared_->current();
  std::unique_ptr<RuleCache> own_ = std::make_unique<RuleCache>();  // for the rules that point into the file
};

}  // namespace podprof::agent
