#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "node-agent/elf/elf_file.h"

namespace podprof::agent {

// The call frame information of one function: an FDE with its CIE.
struct FrameDescription {
  uint64_t start = 0;
  uint64_t size = 0;
  uint64_t code_alignment = 0;
  int64_t data_alignment = 0;
  uint64_t return_address_register = 0;
  bool is_signal_frame = false;
  Bytes initial_instructions;
  Bytes instructions;
};

// Finds functions in .eh_frame and .debug_frame. libdw does this too, but does not say where a function
// starts, which is how unnamed frames are grouped. Threads may share it.
class FrameTable {
 public:
  explicit FrameTable(const ElfFile& elf);

  [[nodiscard]] std::optional<FrameDescription> find(uint64_t address) const;

  // .eh_frame or .debug_frame.
  struct Entries {
    Bytes bytes;
    uint64_t address = 0;
    bool is_debug_frame = false;
  };

 private:
  struct IndexEntry {
    uint64_t start;
    uint32_t offset;
    bool in_debug_frame;
  };

  [[nodiscard]] std::optional<FrameDescription> search_header(uint64_t address) const;
  [[nodiscard]] std::optional<FrameDescription> search_index(uint64_t address) const;
  void build_index() const;

  const ElfFile& elf_;
  Entries eh_frame_;
  uint64_t header_address_ = 0;
  Bytes header_table_;  // the linker's sorted index, where there is one

  // Only for what the linker did not index, and only once it is needed.
  mutable std::once_flag indexed_;
  mutable std::string unpacked_debug_frame_;
  mutable Entries debug_frame_{.is_debug_frame = true};
  mutable std::vector<IndexEntry> index_;
};

}  // namespace podprof::agent
