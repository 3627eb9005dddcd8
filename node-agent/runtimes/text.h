#pragma once

#include <string>

#include "node-agent/elf/byte_reader.h"

namespace podprof::agent {

// From Latin-1, UTF-16 or UTF-32, by the `width` of a unit in bytes. What is no character becomes U+FFFD.
std::string to_utf8(Bytes code_points, size_t width);

}  // namespace podprof::agent
