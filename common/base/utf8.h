#pragma once

#include <string>
#include <string_view>

namespace podprof {

// The length of the UTF-8 character at the start of `text`, which is not empty, or 0 if there is none.
size_t character_length(std::string_view text);
// With "?" for each byte that is part of no character.
std::string valid_utf8(std::string_view text);

}  // namespace podprof
