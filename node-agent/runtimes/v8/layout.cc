// Most figures come from the v8dbg_* symbols that V8 exports for debuggers. Those that a version leaves out
// are from its src/objects and src/deoptimizer, and tests/runtimes/test_node.py checks them on each version.
#include "node-agent/runtimes/v8/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "node-agent/elf/symbol_table.h"
#include "node-agent/runtimes/runtime.h"
#include "node-agent/unwind/frame_table.h"

namespace podprof::agent::v8 {
namespace {

// V8's versions, as 100 times the major plus the minor. Early releases of Node 18 and 19 had their own.
constexpr int kNode20 = 1103;
constexpr int kNode21 = 1108;
constexpr int kNode22 = 1204;
constexpr int kNode23 = 1209;
constexpr int kNode24 = 1306;
constexpr int kNode25 = 1401;
constexpr int kNode26 = 1406;
constexpr std::array kKnownVersions{1001,    1002,    1007,    1008,    kNode20, kNode21,
                                    kNode22, kNode23, kNode24, kNode25, kNode26};

constexpr auto kOperandsInNode22 =
    std::to_array<uint8_t>({5, 3, 3, 3, 2, 1, 3, 4, 3, 2, 1, 0, 3, 3, 1, 1, 1, 1, 1, 1,
                            1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1});
constexpr auto kOperandsInNode23 =
    std::to_array<uint8_t>({5, 3, 3, 3, 2, 1, 3, 4, 3, 3, 2, 1, 0, 0, 3, 3, 1, 1, 1, 1, 1, 1,
                            1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1});
constexpr auto kOperandsSinceNode24 =
    std::to_array<uint8_t>({6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3, 3, 1, 1, 1, 0, 1, 1, 1,
                            1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1});

class Constants {
 public:
  explicit Constants(const ElfFile& elf) : elf_(elf) {}

  // A constant that is 0 takes no room in the file, and reads as 0 all the same.
  [[nodiscard]] std::optional<int> exported(std::string_view symbol) const {
    const std::optional<Elf64_Sym> found = find_export(elf_, symbol);
    return found ? std::optional(read_at<int32_t>(elf_.bytes_at(found->st_value), 0)) : std::nullopt;
  }
  [[nodiscard]] std::optional<int> find(std::string_view name) const {
    return exported(fmt::format("v8dbg_{}", name));
  }
  // For a constant that has gone by several names.
  int need(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      if (const std::optional<int> value = find(name)) return *value;
    }
    complete_ = false;
    return 0;
  }
  int need(std::string_view name) { return need({name}); }
  [[nodiscard]] bool complete() const { return complete_; }

 private:
  const ElfFile& elf_;
  bool complete_ = true;
};

void read_types(Constants& constants, Layout& layout) {
  const int code = constants.need("type_Code__CODE_TYPE");
  layout.type_in_map = constants.need("class_Map__instance_type__uint16_t");
  layout.type = {
      .first_non_string = constants.need("FirstNonstringType"),
      .shared = constants.need("type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"),
      .scope = constants.need("type_ScopeInfo__SCOPE_INFO_TYPE"),
      .script = constants.need("type_Script__SCRIPT_TYPE"),
      .debug_info = constants.need("type_DebugInfo__DEBUG_INFO_TYPE"),
      .bytecode = constants.need("type_BytecodeArray__BYTECODE_ARRAY_TYPE"),
      .interpreter_data = constants.need("type_InterpreterData__INTERPRETER_DATA_TYPE"),
      .code = code,
      .table = constants.need(
          {"type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", "type_ByteArray__BYTE_ARRAY_TYPE"}),
      .instruction_stream = constants.find("type_InstructionStream__INSTRUCTION_STREAM_TYPE").value_or(code)};
}

void read_functions(Constants& constants, int version, Layout& layout) {
  layout.shared_in_function = constants.need("class_JSFunction__shared__SharedFunctionInfo");
  layout.shared = {.data = 8,
                   .name_or_scope = constants.need(
                       {"class_SharedFunctionInfo__name_or_scope_info__Object",
                        "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",
                        "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_"}),
                   .script = constants.need({"class_SharedFunctionInfo__script_or_debug_info__HeapObject",
                                             "class_SharedFunctionInfo__script__Tagged_HeapObject_"})};
  layout.shared.stamp = version < kNode21 ? layout.shared.name_or_scope
                                          : constants.need("class_SharedFunctionInfo__flags__int") + 8;
  const int name = constants.need("class_Script__name__Object");
  layout.script = {.source = constants.need("class_Script__source__Object"),
                   .name = name,
                   .line_offset = name + 8,
                   .id = constants.need("class_Script__line_ends__Object") + 8};
  layout.bytecode = {.positions = version < kNode22 ? 32 : 24,
                     .start = constants.need("class_BytecodeArray__data__uintptr_t")};
  layout.first_local_in_scope = constants.need("scopeinfo_idx_first_vars");
  layout.positions_have_two_flags = version >= kNode25;
}

void read_code(Constants& constants, int version, Layout& layout) {
  // Only Node 20 and 21 leave out these three, which follow one another.
  const int start = version == kNode21 ? 32 : 40;
  layout.code = {.data = version < kNode21 ? 16 : 8,
                 .positions = version < kNode21 ? 24 : 16,
                 .start = version < kNode20
                              ? 0
                              : constants.find("class_Code__instruction_start__Address").value_or(start),
                 .size = constants.find("class_Code__instruction_size__int")
                             .value_or(start + (version == kNode21 ? 12 : 16)),
                 .flags = constants.find("class_Code__flags__uint32_t").value_or(start + 8),
                 .header_bytes = constants.need({"class_InstructionStream__instruction_start__uintptr_t",
                                                 "class_Code__instruction_start__uintptr_t"}),
                 .baseline_kind = constants.need("CodeKindBaseline"),
                 .regexp_kind = version < kNode26 ? 3 : 4};

  layout.deopt = {.literals = constants.find("DeoptimizationDataLiteralArrayIndex").value_or(2),
                  .shared = constants.find("DeoptimizationDataWrappedSharedFunctionInfoIndex").value_or(6),
                  .inlinings = constants.find("DeoptimizationDataInliningPositionsIndex").value_or(7),
                  .shared_is_wrapped = version >= kNode23};
  layout.wasm_frame_type = constants.need("frametype_WasmFrame");
  layout.length_in_safepoints = version < kNode24 ? 0 : 4;
  if (version == kNode22) layout.translations = {kOperandsInNode22, 12};
  if (version == kNode23) layout.translations = {kOperandsInNode23, 14};
  if (version >= kNode24) layout.translations = {kOperandsSinceNode24, 14};
}

Bytes find_bytecode_sizes(const ElfFile& elf) {
  constexpr std::string_view kName = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";
  const auto bytes_of = [&](const Elf64_Sym& symbol) {
    return slice(elf.bytes_at(symbol.st_value), 0, symbol.st_size);
  };
  if (const std::optional<Elf64_Sym> symbol = find_export(elf, kName)) return bytes_of(*symbol);
  for (const SymbolTable& table : symbol_tables(elf)) {
    for (size_t i = 0; table.has_locals && i < table.size(); ++i) {
      // The size rules most out, which spares reading their names.
      const Elf64_Sym symbol = table[i];
      const bool may_be = ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size % 3 == 0 &&
                          symbol.st_size > 3 * 128 && symbol.st_size <= 3 * 256;
      if (may_be && table.name_of(symbol) == kName) return bytes_of(symbol);
    }
  }
  return {};
}

// No exported symbol marks the builtins. They are over a megabyte of .text with no call frame information,
// which makes them the longest step in the linker's index of it.
bool find_builtins(const ElfFile& elf, Layout& layout) {
  constexpr uint64_t kIndexHeaderBytes = 12;
  constexpr uint64_t kLeastBytes = 512 << 10;
  const Segment* index = elf.find_segment(PT_GNU_EH_FRAME);
  const Section* text = elf.find_section(".text");
  if (index == nullptr || text == nullptr) return false;
  uint64_t previous = 0;
  for (ByteReader entries(index->bytes, kIndexHeaderBytes); !entries.at_end();
       entries.take(sizeof(int32_t))) {
    const uint64_t start = index->address + entries.read<int32_t>();
    if (start - text->address >= text->bytes.size()) continue;
    if (previous != 0 && start > previous && start - previous > layout.builtins_end - layout.builtins_start) {
      layout.builtins_start = previous;
      layout.builtins_end = start;
    }
    previous = start;
  }
  if (const std::optional<FrameDescription> before = FrameTable(elf).find(layout.builtins_start))
    layout.builtins_start += before->size;
  return layout.builtins_start + kLeastBytes < layout.builtins_end;
}

}  // namespace

Result<Layout> read_layout(const ElfFile& elf) {
  Constants constants(elf);
  const int major = constants.exported("_ZN2v88internal7Version6major_E").value_or(0);
  const int minor = constants.exported("_ZN2v88internal7Version6minor_E").value_or(0);
  const auto unsupported = [&](std::string_view build) {
    const std::string engine = major == 0 ? "an unknown V8" : fmt::format("V8 {}.{}", major, minor);
    return tl::unexpected(
        unsupported_runtime("Node.js", fmt::format("with {}{}", engine, build), "18 to 26"));
  };
  const int64_t version = int64_t{major} * 100 + minor;
  if (std::ranges::find(kKnownVersions, version) == kKnownVersions.end()) return unsupported("");
  if (constants.find("TaggedSize").value_or(8) != 8) return unsupported(" and pointer compression");

  Layout layout;
  read_types(constants, layout);
  read_functions(constants, static_cast<int>(version), layout);
  read_code(constants, static_cast<int>(version), layout);
  if (!constants.complete()) return unsupported(" and no postmortem symbols");
  if (!find_builtins(elf, layout)) return unsupported(" and no embedded builtins");
  layout.bytecode_sizes = find_bytecode_sizes(elf);
  return layout;
}

}  // namespace podprof::agent::v8
