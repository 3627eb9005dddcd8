#include "common/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace podprof {

Result<> in_parallel(size_t count, const std::function<Result<>(size_t)>& work, size_t max_threads) {
  std::atomic<size_t> next = 0;
  std::vector<Result<>> outcomes(std::min(count, max_threads));
  const auto run = [&](size_t thread) {
    for (size_t i = next++; i < count && outcomes[thread]; i = next++) outcomes[thread] = work(i);
    next = count;
  };
  {
    std::vector<std::jthread> threads;
    for (size_t thread = 1; thread < outcomes.size(); ++thread) threads.emplace_back(run, thread);
    if (count > 0) run(0);
  }
  for (const Result<>& outcome : outcomes) {
    if (!outcome) return outcome;
  }
  return {};
}

}  // namespace podprof
