#pragma once

#include <functional>
#include <vector>

#include "node-agent/elf/elf_file.h"

namespace podprof::agent {

// .symtab or .dynsym.
struct SymbolTable {
  Bytes entries;
  Bytes names;
  bool has_locals = false;  // .dynsym has only what is exported

  [[nodiscard]] size_t size() const { return entries.size() / sizeof(Elf64_Sym); }
  Elf64_Sym operator[](size_t index) const { return read_at<Elf64_Sym>(entries, index * sizeof(Elf64_Sym)); }
  // Without its version suffix.
  [[nodiscard]] std::string_view name_of(const Elf64_Sym& symbol) const;
};

// Found through the dynamic segment, so it needs no section headers.
SymbolTable dynamic_symbols(const ElfFile& elf);
// Both tables, as far as the file has them.
std::vector<SymbolTable> symbol_tables(const ElfFile& elf);

// A symbol that the file defines and exports. It is found by its hash, so asking every file costs little.
std::optional<Elf64_Sym> find_export(const ElfFile& elf, std::string_view name);

// Whether it names code that the file defines. Assembly often leaves the type out.
inline bool defines_code(const Elf64_Sym& symbol) {
  const int type = ELF64_ST_TYPE(symbol.st_info);
  return symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
         (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

// Visits the relocations that the dynamic loader applies, until `visit` returns true.
void search_relocations(const ElfFile& elf, const std::function<bool(const Elf64_Rela&)>& visit);

}  // namespace podprof::agent
