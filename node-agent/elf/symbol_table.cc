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

using Indexes = std::pair<uint64_t, uint64_t>;

// The symbols among which a GNU hash table puts `name`.
Indexes hash_chain(Bytes table, std::string_view name) {
  uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
  ByteReader reader(table);
  const uint64_t bucket_count = reader.read<uint32_t>();
  const uint64_t first_hashed = reader.read<uint32_t>();
  reader.take(reader.read<uint32_t>() * sizeof(uint64_t) + sizeof(uint32_t));
  const Bytes buckets = reader.take(bucket_count * sizeof(uint32_t));
  if (buckets.empty()) return {};
  const uint64_t first = read_at<uint32_t>(buckets, hash % bucket_count * sizeof(uint32_t));
  if (first < first_hashed) return {};
  reader.take((first - first_hashed) * sizeof(uint32_t));
  uint64_t end = first + 1;
  while (reader.ok() && (reader.read<uint32_t>() & 1) == 0) ++end;
  return {first, end};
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

std::optional<Elf64_Sym> find_export(const ElfFile& elf, std::string_view name) {
  const uint64_t hashes = elf.dynamic(DT_GNU_HASH);
  const SymbolTable table = hashes == 0 ? dynamic_symbols(elf)
                                        : SymbolTable{.entries = elf.bytes_at(elf.dynamic(DT_SYMTAB)),
                                                      .names = elf.bytes_at(elf.dynamic(DT_STRTAB))};
  const auto [first, end] = hashes == 0 ? Indexes(0, table.size()) : hash_chain(elf.bytes_at(hashes), name);
  for (uint64_t i = first; i < end; ++i) {
    if (table[i].st_shndx != SHN_UNDEF && table.name_of(table[i]) == name) return table[i];
  }
  return std::nullopt;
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
