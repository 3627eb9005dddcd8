#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"

namespace podprof::query {

// "unknown <what> "<name>"", with the nearest of `known` as the remedy, or else all of them if few.
Error unknown_name(std::string_view what, std::string_view name, const std::vector<std::string>& known);

}  // namespace podprof::query
