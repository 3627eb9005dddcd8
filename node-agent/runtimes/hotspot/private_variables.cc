#include "node-agent/runtimes/hotspot/private_variables.h"

#include <algorithm>

#include "common/base/clock.h"
#include "node-agent/elf/symbol_table.h"
#include "node-agent/runtimes/hotspot/freshness.h"

namespace podprof::agent::hotspot {

PrivateVariables find_private_variables(const RuntimeHost& host, const Layout& layout) {
  // A sweeper thread frees code up to JDK 17, and counts as it goes. Later the collector does, at the end of
  // a cycle of marking.
  std::vector<std::string_view> counters{"_ZN9CodeCache9_gc_epochE"};
  if (layout.jdk <= 17) counters = {"_ZN14NMethodSweeper5_seenE", "_ZN14NMethodSweeper11_traversalsE"};
  PrivateVariables found;
  for (const SymbolTable& table : symbol_tables(host.elf)) {
    for (size_t i = 0; i < table.size() && found.reclaim_counters.size() <= counters.size(); ++i) {
      const Elf64_Sym symbol = table[i];
      if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_size > kWordBytes) continue;
      const std::string_view name = table.name_of(symbol);
      if (name == "_ZN12StubCodeDesc5_listE") found.routine_list = symbol.st_value + host.bias;
      if (std::ranges::count(counters, name) > 0)
        found.reclaim_counters.push_back(symbol.st_value + host.bias);
    }
  }
  if (found.reclaim_counters.size() != counters.size() || layout.unloads_concurrently || layout.jdk == 7)
    found.reclaim_counters.clear();
  return found;
}

uint64_t ReclaimWatch::quiet_since(uint64_t sample_time) {
  // The freeing goes on for a moment after a counter has changed.
  constexpr uint64_t kSettlingNanos = 2'000'000'000;
  if (counters_.empty()) return sample_time;
  if (read_at_ < sample_time) {
    read_at_ = monotonic_nanos();
    std::vector<uint32_t> values(counters_.size());
    std::ranges::transform(counters_, values.begin(),
                           [&](uint64_t address) { return memory_.read<uint32_t>(address).value_or(0); });
    if (std::exchange(values_, values) != values) quiet_since_ = read_at_ + kSettlingNanos;
  }
  return std::min(sample_time, quiet_since_);
}

}  // namespace podprof::agent::hotspot
