// For merging profiles.
#pragma once

#include <cstdint>
#include <vector>

#include "common/profile/profile.h"

namespace podprof::query {

// The index of `key`'s entry in `table`, to which `entry` is appended if it has none.
template <typename Map, typename Entry>
uint32_t intern(Map& known, const typename Map::key_type& key, std::vector<Entry>& table,
                const Entry& entry) {
  const auto [found, is_new] = known.try_emplace(key, table.size());
  if (is_new) table.push_back(entry);
  return found->second;
}

// Whether a sample shares the frames of the one before it, as a rollup's do.
inline bool repeats_stack(const profile::Profile& profile, size_t sample) {
  return sample > 0 && profile.samples[sample - 1].first_frame == profile.samples[sample].first_frame &&
         profile.samples[sample - 1].frame_count == profile.samples[sample].frame_count;
}

}  // namespace podprof::query
