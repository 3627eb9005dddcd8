#pragma once

#include <functional>

#include "common/base/error.h"

namespace podprof {

// Calls `work` with each number below `count`, on at most `max_threads` threads, until one call fails.
Result<> in_parallel(size_t count, const std::function<Result<>(size_t)>& work, size_t max_threads = 8);

}  // namespace podprof
