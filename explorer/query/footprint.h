// About how much memory things take, for caches.
#pragma once

#include "explorer/query/dataset.h"

namespace podprof::query {

inline constexpr size_t kStringOverhead = 80;

template <typename T>
size_t room(const std::vector<T>& items) {
  return items.capacity() * sizeof(T);
}

size_t bytes_of(const profile::Profile& profile);
size_t bytes_of(const Dataset& data);

}  // namespace podprof::query
