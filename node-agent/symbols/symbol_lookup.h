#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "node-agent/elf/symbol_table.h"

namespace podprof::agent {

struct CodeAddress {
  uint64_t address = 0;
  std::optional<uint64_t> function_start;  // where unwind data tells it
};

// For each of the ascending addresses, the symbol that covers it, or "". A neighbour is never taken.
// It passes over the tables once and keeps nothing, so memory follows the addresses and not the file.
std::vector<std::string_view> find_symbols(std::span<const SymbolTable> tables,
                                           std::span<const CodeAddress> addresses);

// None outside the PLT. Within it "function@plt", or "" if the stub leads to no symbol.
std::optional<std::string> plt_stub_name(const ElfFile& elf, uint64_t address);

}  // namespace podprof::agent
