#include "common/base/utf8.h"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <bit>

namespace podprof {

size_t character_length(std::string_view text) {
  const std::string_view first =
      text.substr(0, std::max(1, std::countl_one(static_cast<uint8_t>(text.front()))));
  return utf8::is_valid(first.begin(), first.end()) ? first.size() : 0;
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const size_t length = character_length(text);
    valid += length == 0 ? "?" : text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return valid;
}

}  // namespace podprof
