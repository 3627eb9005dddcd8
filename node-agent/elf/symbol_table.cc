#include "node-agent/elf/symbol_table.h"

#include <algorithm>

namespace podprof::agent {
namespace {

constexpr size_t kMaxNameBytes = 16384;

// The dynamic segment does not give the number of symbols, but its hash tables do.
uint64_t count_dynamic_symbols(const ElfFile& elf) {
  if (const uint64_t hash = elf.dynamic(DT_HASH))
    return read_at<uint32_t>(elf.bytes_at(hash), sizeof(uint32_t));
  ByteReader reader(elf.bytes_at(elf.dynamic(DT_GNU_HASH)));
  const auto bucket_count = reader.read<uint32_t>();
  const auto first_hashed = reader.read<uint32_t>();
  const auto bloom_words = reader.read<uint32_t>();
  reader.take(sizeof(uint32_t) + bloom_words * sizeof(uint64_t));
  uint64_t last = 0;
  for (uint32_t i = 0; i < bucket_count && reader.ok(); ++i)
    last = std::max<uint64_t>(last, reader.read<uint32_t>());
  if (last < first_hashed) return first_hashed;
  reader.take((last - first_hashed) * sizeof(uint32_t));
  while (reader.ok() && (reader.read<uint32_t>() & 1) == 0) ++last;  // the low bit ends a chain
  return last + 1;
}

}  // namespace

std::string_view SymbolTable::name_of(const Elf64_Sym& symbol) const {
  const std::string_view name = string_at(from(names, symbol.st_name).substr(0, kMaxNameBytes), 0);
  return name.substr(0, name.find('@'));
}

SymbolTable dynamic_symbols(const ElfFile& elf) {
  const uint64_t address = elf.dynamic(DT_SYMTAB);
  if (address == 0) return {};
  return {.entries = elf.bytes_at(address).substr(0, count_dynamic_symbols(elf) * sizeof(Elf64_Sym)),
          .names = elf.bytes_at(elf.dynamic(DT_STRTAB))};
}

std::vector<SymbolTable> symbol_tables(const ElfFile& elf) {
  std::vector<SymbolTable> tables{dynamic_symbols(elf)};
  const auto section = std::ranges::find(elf.sections(), SHT_SYMTAB, &Section::type);
  if (section != elf.sections().end() && section->link < elf.sections().size()) {
    tables.push_back({section->bytes, elf.sections()[section->link].bytes, true});
  }
  return tables;
}

void search_relocations(const ElfFile& elf, const std::function<bool(const Elf64_Rela&)>& visit) {
  for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
    for (ByteReader reader(elf.bytes_at(elf.dynamic(table)).substr(0, elf.dynamic(size)));
         !reader.at_end();) {
      if (visit(reader.read<Elf64_Rela>())) return;
    }
  }
}

}  // namespace podprof::agent
