#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "common/base/file.h"
#include "common/profile/profile.h"

namespace podprof::profile {

inline constexpr size_t kMaxUnpackedBytes = 512 * kMebibyte;

// A gzipped pprof file. The same profile always gives the same bytes.
std::string encode_pprof(const Profile& profile);

// The same, split by samples into whole pprof files of at most `max_part_bytes` each.
// Each says which part of how many it is, and only the first holds the quality counts.
Result<std::vector<std::string>> encode_pprof_parts(const Profile& profile, size_t max_part_bytes);

// Reads pprof from any producer, gzipped or not. Every index in the result is in range.
Result<Profile> decode_pprof(std::string_view bytes, size_t max_unpacked_bytes = kMaxUnpackedBytes);

}  // namespace podprof::profile
