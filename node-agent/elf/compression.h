#pragma once

#include <string>

#include "node-agent/elf/elf_file.h"

namespace podprof::agent {

bool is_compressed(const Section& section);
// The size of the section's contents once unpacked.
uint64_t unpacked_size(const Section& section);

// Appends a section's contents, unpacking zlib, zstd and the older .zdebug form. `output` must have the room
// reserved.
[[nodiscard]] bool append_unpacked(const Section& section, std::string& output);

// Empty if it is damaged or unpacks to more than `limit` bytes.
std::string unpack_xz(Bytes packed, size_t limit);

}  // namespace podprof::agent
