#include "node-agent/unwind/stack_memory.h"

namespace podprof::agent {

void CopiedStack::add(uint64_t address, Bytes bytes) {
  if (!pieces_.empty() && pieces_.back().address + pieces_.back().size == address) {
    pieces_.back().size += bytes.size();
  } else {
    pieces_.push_back({address, bytes.size(), bytes_.size()});
  }
  bytes_ += bytes;
}

void CopiedStack::clear() {
  bytes_.clear();
  pieces_.clear();
}

std::optional<uint64_t> CopiedStack::read_word(uint64_t address) {
  for (const Piece& piece : pieces_) {
    const uint64_t offset = address - piece.address;
    if (offset < piece.size && piece.size - offset >= sizeof(uint64_t))
      return read_at<uint64_t>(bytes_, piece.offset + offset);
  }
  return std::nullopt;
}

}  // namespace podprof::agent
