#pragma once

#include <functional>
#include <vector>

#include "node-agent/elf/elf_file.h"
#include "node-agent/unwind/instruction.h"

namespace podprof::agent {

// The code of one function of a runtime, such as its interpreter's loop. Addresses are the file's.
class FunctionCode {
 public:
  // An address that an instruction names.
  struct Reference {
    enum class Kind : uint8_t { kCall, kJump, kLoad, kAddress };
    Kind kind;
    uint64_t from;
    uint64_t to;  // 0 for a call through a pointer
  };

  FunctionCode() = default;
  // Empty if the file has no such function.
  static FunctionCode exported(const ElfFile& elf, std::string_view name);
  static FunctionCode at(const ElfFile& elf, uint64_t start);

  [[nodiscard]] uint64_t size() const { return hot_.size; }
  [[nodiscard]] bool holds(uint64_t address) const { return hot_.holds(address) || cold_.holds(address); }
  // In the order of its code. Jumps on a condition are left out.
  [[nodiscard]] std::vector<Reference> references() const;
  // Visits its instructions until `visit` returns true. For x86-64.
  void search(const std::function<bool(const Instruction&)>& visit) const;

 private:
  struct Part {
    uint64_t start = 0;
    uint64_t size = 0;

    [[nodiscard]] bool holds(uint64_t address) const { return address - start < size; }
  };

  FunctionCode(const ElfFile& elf, Part hot);

  [[nodiscard]] std::vector<Reference> arm64_references() const;

  const ElfFile* elf_ = nullptr;
  Part hot_;
  Part cold_;  // a compiler moves the blocks that seldom run elsewhere, where they have no exported name
};

}  // namespace podprof::agent
