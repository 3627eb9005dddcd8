#pragma once

#include <chrono>
#include <future>

namespace podprof {

// Whether another thread has yet to finish it. Deferred work has no such thread.
template <typename Future>
bool is_under_way(const Future& work) {
  return work.valid() && work.wait_for(std::chrono::seconds(0)) == std::future_status::timeout;
}

}  // namespace podprof
