#pragma once

#include <string>

#include "common/base/error.h"

namespace podprof {

bool exists(const std::string& path);
bool is_folder(const std::string& path);
// For the file that -o names, so that a capture is refused before it is taken and not after.
Result<> check_writable(const std::string& path);

}  // namespace podprof
