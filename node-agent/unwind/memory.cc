#include "node-agent/unwind/memory.h"

namespace podprof::agent {

std::string Memory::read_bytes(uint64_t address, uint64_t size) {
  constexpr uint64_t kMaxBytes = 4 << 20;
  std::string bytes(size <= kMaxBytes ? size : 0, '\0');
  return read_into(address, bytes) ? bytes : std::string();
}

std::string Memory::read_string(uint64_t address, size_t limit) {
  // An aligned step never crosses into the next page, which may be absent.
  constexpr uint64_t kStep = 256;
  std::string text;
  while (text.size() < limit) {
    const uint64_t at = address + text.size();
    const std::string more = read_bytes(at, kStep - at % kStep);
    if (more.empty()) break;
    if (const size_t end = more.find('\0'); end != std::string::npos) return text.append(more, 0, end);
    text += more;
  }
  return {};
}

void CopiedMemory::add(uint64_t address, Bytes bytes) {
  if (!pieces_.empty() && pieces_.back().address + pieces_.back().size == address) {
    pieces_.back().size += bytes.size();
  } else {
    pieces_.push_back({address, bytes.size(), bytes_.size()});
  }
  bytes_ += bytes;
}

void CopiedMemory::clear() {
  bytes_.clear();
  pieces_.clear();
}

bool CopiedMemory::read_into(uint64_t address, std::span<char> out) {
  for (const Piece& piece : pieces_) {
    const uint64_t offset = address - piece.address;
    if (offset >= piece.size || piece.size - offset < out.size()) continue;
    std::memcpy(out.data(), &bytes_[piece.offset + offset], out.size());
    return true;
  }
  return false;
}

}  // namespace podprof::agent
