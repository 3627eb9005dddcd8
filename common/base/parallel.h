#pragma once

#include <functional>

#include "common/base/error.h"

namespace podprof {

// Calls `work` with each number below `count`, on several threads, until one call fails.
Result<> in_parallel(size_t count, const std::function<Result<>(size_t)>& work);

}  // namespace podprof
