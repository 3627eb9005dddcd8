#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "node-agent/elf/byte_reader.h"

namespace podprof::agent {

// A process's memory, or a copy of part of it. A read gives all that was asked for, or nothing.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual bool read_into(uint64_t address, std::span<char> out) = 0;

  template <typename T>
  std::optional<T> read(uint64_t address) {
    T value;
    return read_into(address, {reinterpret_cast<char*>(&value), sizeof(T)}) ? std::optional(value)
                                                                            : std::nullopt;
  }
  std::optional<uint64_t> read_word(uint64_t address) { return read<uint64_t>(address); }
  // Empty if it cannot be read. A size past 4 MiB is taken for garbage.
  std::string read_bytes(uint64_t address, uint64_t size);
  // Up to the terminating zero. Empty if none comes within `limit` bytes.
  std::string read_string(uint64_t address, size_t limit = 1024);
};

// Pieces that were copied at one moment, with holes between them.
class CopiedMemory final : public Memory {
 public:
  void add(uint64_t address, Bytes bytes);
  void clear();
  [[nodiscard]] size_t size() const { return bytes_.size(); }
  bool read_into(uint64_t address, std::span<char> out) override;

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
