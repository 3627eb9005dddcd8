#pragma once

#include <string>
#include <string_view>

namespace podprof {

// The 32 bytes themselves, not their hexadecimal form.
std::string sha256(std::string_view bytes);

}  // namespace podprof
