#pragma once

#include <cstdlib>
#include <string>

namespace podprof {

// A variable's value, or "".
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace podprof
