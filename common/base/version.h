#pragma once

#include <string_view>

namespace podprof {

std::string_view version();

}  // namespace podprof
