#include "node-agent/runtimes/hotspot/vm_tables.h"

#include "node-agent/elf/symbol_table.h"

namespace podprof::agent::hotspot {
namespace {

constexpr uint64_t kMaxRows = 8192;
constexpr uint64_t kMaxRowBytes = 256;
constexpr uint64_t kRowsInRead = 64;
constexpr size_t kMaxNameBytes = 256;

}  // namespace

std::string_view constant_text(const RuntimeHost& host, uint64_t address) {
  return address == 0 ? "" : string_at(host.elf.bytes_at(address - host.bias).substr(0, kMaxNameBytes), 0);
}

VmTables::VmTables(const RuntimeHost& host) : host_(host) {
  read_fields();
  read_sizes();
  read_constants();
  read_flags();
}

std::optional<uint64_t> VmTables::find(std::string_view name) const {
  const auto found = values_.find(std::string(name));
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

uint64_t VmTables::flag_address(std::string_view flag) const {
  const auto found = flag_addresses_.find(std::string(flag));
  return found == flag_addresses_.end() ? 0 : found->second;
}

bool VmTables::is_on(std::string_view flag) const {
  const uint64_t address = flag_address(flag);
  return address != 0 && host_.memory.read<uint8_t>(address).value_or(0) != 0;
}

uint64_t VmTables::exported(const std::string& name) const {
  const std::optional<Elf64_Sym> symbol = find_export(host_.elf, "gHotSpotVM" + name);
  return symbol ? host_.memory.read_word(symbol->st_value + host_.bias).value_or(0) : 0;
}

std::string_view VmTables::text_at(Bytes row, uint64_t offset) const {
  return constant_text(host_, read_at<uint64_t>(row, offset));
}

// Each table ends with a row whose first word, a name, is null.
std::vector<std::string> VmTables::rows_of(const std::string& kind) const {
  const uint64_t table = exported(kind + "s");
  const uint64_t stride = exported(kind + "EntryArrayStride");
  std::vector<std::string> rows;
  while (stride <= kMaxRowBytes && rows.size() < kMaxRows) {
    const uint64_t address = table + rows.size() * stride;
    std::string bytes = host_.memory.read_bytes(address, kRowsInRead * stride);
    if (bytes.empty()) bytes = host_.memory.read_bytes(address, stride);
    if (bytes.empty()) break;
    for (size_t at = 0; at < bytes.size(); at += stride) {
      if (read_at<uint64_t>(bytes, at) == 0) return rows;
      rows.push_back(bytes.substr(at, stride));
    }
  }
  return rows;
}

void VmTables::read_fields() {
  const uint64_t type = exported("StructEntryTypeNameOffset");
  const uint64_t field = exported("StructEntryFieldNameOffset");
  const uint64_t is_static = exported("StructEntryIsStaticOffset");
  const uint64_t offset = exported("StructEntryOffsetOffset");
  const uint64_t address = exported("StructEntryAddressOffset");
  for (const std::string& row : rows_of("Struct")) {
    values_[std::string(text_at(row, type)).append("::").append(text_at(row, field))] =
        read_at<uint64_t>(row, read_at<int32_t>(row, is_static) != 0 ? address : offset);
  }
}

void VmTables::read_sizes() {
  const uint64_t type = exported("TypeEntryTypeNameOffset");
  const uint64_t size = exported("TypeEntrySizeOffset");
  for (const std::string& row : rows_of("Type"))
    values_[std::string("sizeof ").append(text_at(row, type))] = read_at<uint64_t>(row, size);
}

void VmTables::read_constants() {
  const uint64_t name = exported("IntConstantEntryNameOffset");
  const uint64_t value = exported("IntConstantEntryValueOffset");
  for (const std::string& row : rows_of("IntConstant"))
    values_[std::string(text_at(row, name))] = int64_t{read_at<int32_t>(row, value)};
}

void VmTables::read_flags() {
  const std::string type = find("JVMFlag::flags") ? "JVMFlag" : "Flag";
  const auto word_at = [&](const std::string& name) {
    return host_.memory.read_word(find(name).value_or(0)).value_or(0);
  };
  const uint64_t stride = find("sizeof " + type).value_or(0);
  const uint64_t name = find(type + "::_name").value_or(find(type + "::name").value_or(0));
  const uint64_t address = find(type + "::_addr").value_or(find(type + "::addr").value_or(0));
  const uint64_t count = word_at(type + "::numFlags");
  if (stride > kMaxRowBytes || count > kMaxRows) return;
  const std::string rows = host_.memory.read_bytes(word_at(type + "::flags"), count * stride);
  for (size_t at = 0; at < rows.size(); at += stride) {
    const Bytes row = slice(rows, at, stride);
    flag_addresses_[std::string(text_at(row, name))] = read_at<uint64_t>(row, address);
  }
}

}  // namespace podprof::agent::hotspot
