#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "common/base/error.h"

namespace podprof {

inline constexpr size_t kMebibyte = size_t{1} << 20;

// Both read to the end, and fail with reason TooLarge past `limit` bytes.
Result<std::string> read_all(int fd, size_t limit);
Result<std::string> read_file(const std::string& path, size_t limit = 64 * kMebibyte);

Result<> write_all(int fd, std::string_view bytes);
// Replaces a regular file in one step, so that a failure leaves the old one. Writes straight to a device or
// pipe.
Result<> write_file(const std::string& path, std::string_view bytes);

}  // namespace podprof
