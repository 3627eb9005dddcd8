#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace podprof::agent {

// To set or close a probe, the kernel visits every process that maps its file, and holds up every fork on the
// node meanwhile. This keeps such work to a quarter of the time.
// Times are in nanoseconds, and a cost is CPU time.
class ProbePace {
 public:
  [[nodiscard]] bool allows_setting(uint64_t now) const { return now >= rested_at_; }
  void spend(uint64_t now, uint64_t cost);

 private:
  uint64_t rested_at_ = 0;
};

// The values of a map by their `served_at`, so that no container takes every turn.
template <typename Map>
std::vector<typename Map::mapped_type*> longest_unserved_first(Map& containers) {
  std::vector<typename Map::mapped_type*> ordered;
  ordered.reserve(containers.size());
  for (auto& [key, container] : containers) ordered.push_back(&container);
  std::ranges::stable_sort(ordered, {}, &Map::mapped_type::served_at);
  return ordered;
}

}  // namespace podprof::agent
