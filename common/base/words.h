#pragma once

#include <string>
#include <string_view>

namespace podprof {

// "1 pod", "2 pods".
template <typename Count>
std::string counted(Count count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace podprof
