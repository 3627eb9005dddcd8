#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "node-agent/elf/byte_reader.h"

namespace podprof::agent {

// The stacks of a thread at one moment.
class StackMemory {
 public:
  virtual ~StackMemory() = default;
  virtual std::optional<uint64_t> read_word(uint64_t address) = 0;
};

// Pieces of stack that were copied, with holes between them.
class CopiedStack final : public StackMemory {
 public:
  void add(uint64_t address, Bytes bytes);
  void clear();
  std::optional<uint64_t> read_word(uint64_t address) override;

 private:
  struct Piece {
    uint64_t address;
    size_t size;
    size_t offset;  // in bytes_
  };
  std::string bytes_;
  std::vector<Piece> pieces_;
};

}  // namespace podprof::agent
