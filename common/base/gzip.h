#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "common/base/error.h"

namespace podprof {

bool is_gzip(std::string_view bytes);
// The same input always gives the same bytes, so a repeated upload is harmless.
std::string gzip(std::string_view bytes);
// Fails with reason TooLarge as soon as the output passes `limit` bytes.
Result<std::string> gunzip(std::string_view bytes, size_t limit);
// Keeps nothing, so that a gzip bomb costs no memory.
bool unpacks_past(std::string_view bytes, size_t limit);

}  // namespace podprof
