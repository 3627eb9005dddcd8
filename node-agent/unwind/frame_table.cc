#include "node-agent/unwind/frame_table.h"

#include <dwarf.h>

#include <algorithm>
#include <ranges>

#include "node-agent/elf/compression.h"

namespace podprof::agent {
namespace {

using Entries = FrameTable::Entries;

constexpr uint64_t kMaxUnindexedBytes = 64 << 20;
constexpr uint8_t kFormatBits = 0x0f;
constexpr uint8_t kRelationBits = 0x70;

uint64_t read_encoded(ByteReader& reader, uint8_t encoding) {
  // clang-format off
  switch (encoding & kFormatBits) {
    case DW_EH_PE_absptr: case DW_EH_PE_udata8: case DW_EH_PE_sdata8: return reader.read<uint64_t>();
    case DW_EH_PE_udata2: return reader.read<uint16_t>();
    case DW_EH_PE_sdata2: return reader.read<int16_t>();
    case DW_EH_PE_udata4: return reader.read<uint32_t>();
    case DW_EH_PE_sdata4: return reader.read<int32_t>();
    case DW_EH_PE_uleb128: return reader.read_uleb();
    case DW_EH_PE_sleb128: return reader.read_sleb();
    default: reader.fail(); return 0;
  }
  // clang-format on
}

// `base` is the address of the reader's first byte.
uint64_t read_pointer(ByteReader& reader, uint8_t encoding, uint64_t base) {
  const uint64_t here = base + reader.position();
  return read_encoded(reader, encoding) + ((encoding & kRelationBits) == DW_EH_PE_pcrel ? here : 0);
}

// What a CIE and an FDE have in common.
struct Entry {
  ByteReader body;  // positions count from the start of the section
  uint64_t end = 0;
  std::optional<uint64_t> cie_offset;  // for an FDE
};

std::optional<Entry> read_entry(const Entries& entries, uint64_t offset) {
  ByteReader reader(entries.bytes, offset);
  uint64_t length = reader.read<uint32_t>();
  const bool wide = length == UINT32_MAX;
  if (wide) length = reader.read<uint64_t>();
  const uint64_t start = reader.position();
  if (length == 0 || reader.take(length).empty()) return std::nullopt;
  Entry entry{ByteReader(entries.bytes.substr(0, start + length), start), start + length};
  if (!entries.is_debug_frame) {
    if (const auto distance = entry.body.read<uint32_t>()) entry.cie_offset = start - distance;
  } else if (const int64_t id = wide ? entry.body.read<int64_t>() : entry.body.read<int32_t>(); id != -1) {
    entry.cie_offset = id;
  }
  return entry;
}

struct Cie {
  FrameDescription shared;
  uint8_t pointer_encoding = DW_EH_PE_absptr;
  bool has_augmentation_data = false;
};

std::optional<Cie> read_cie(const Entries& entries, uint64_t offset) {
  std::optional<Entry> entry = read_entry(entries, offset);
  if (!entry || entry->cie_offset) return std::nullopt;
  ByteReader& reader = entry->body;
  const auto version = reader.read<uint8_t>();
  const std::string_view augmentation = reader.read_string();
  if (version >= 4) reader.take(2);  // the sizes of an address and a segment
  Cie cie{.has_augmentation_data = augmentation.starts_with('z')};
  cie.shared.code_alignment = reader.read_uleb();
  cie.shared.data_alignment = reader.read_sleb();
  cie.shared.return_address_register = version == 1 ? reader.read<uint8_t>() : reader.read_uleb();
  ByteReader data(cie.has_augmentation_data ? reader.take(reader.read_uleb()) : Bytes());
  for (const char letter : augmentation.substr(0, 8)) {
    if (letter == 'R') cie.pointer_encoding = data.read<uint8_t>();
    if (letter == 'L') data.take(1);
    if (letter == 'P') read_encoded(data, data.read<uint8_t>());
    if (letter == 'S') cie.shared.is_signal_frame = true;
  }
  cie.shared.initial_instructions = reader.rest();
  return reader.ok() && data.ok() ? std::optional(cie) : std::nullopt;
}

std::optional<FrameDescription> read_fde(const Entries& entries, uint64_t offset) {
  std::optional<Entry> entry = read_entry(entries, offset);
  const std::optional<Cie> cie =
      entry && entry->cie_offset ? read_cie(entries, *entry->cie_offset) : std::nullopt;
  if (!cie) return std::nullopt;
  ByteReader& reader = entry->body;
  FrameDescription function = cie->shared;
  function.start = read_pointer(reader, cie->pointer_encoding, entries.address);
  function.size = read_encoded(reader, cie->pointer_encoding);
  if (cie->has_augmentation_data) reader.take(reader.read_uleb());
  function.instructions = reader.rest();
  return reader.ok() ? std::optional(function) : std::nullopt;
}

std::optional<FrameDescription> if_covering(const std::optional<FrameDescription>& function,
                                            uint64_t address) {
  return function && address - function->start < function->size ? function : std::nullopt;
}

struct HeaderEntry {
  int32_t start;  // both count from the header
  int32_t fde;
};

}  // namespace

FrameTable::FrameTable(const ElfFile& elf) : elf_(elf) {
  if (const Section* section = elf.find_section(".eh_frame")) eh_frame_ = {section->bytes, section->address};
  const Segment* header = elf.find_segment(PT_GNU_EH_FRAME);
  if (header == nullptr) return;
  header_address_ = header->address;
  ByteReader reader(header->bytes);
  const auto [version, pointer_encoding, count_encoding, table_encoding] =
      reader.read<std::array<uint8_t, 4>>();
  const uint64_t address = read_pointer(reader, pointer_encoding, header->address);
  if (version != 1 || !reader.ok()) return;
  if (eh_frame_.bytes.empty()) eh_frame_ = {elf.bytes_at(address), address};
  if (table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4))
    header_table_ = reader.take(read_encoded(reader, count_encoding) * sizeof(HeaderEntry));
}

std::optional<FrameDescription> FrameTable::find(uint64_t address) const {
  const std::optional<FrameDescription> function = search_header(address);
  return function ? function : search_index(address);
}

std::optional<FrameDescription> FrameTable::search_header(uint64_t address) const {
  const auto entry = [&](size_t index) {
    return read_at<HeaderEntry>(header_table_, index * sizeof(HeaderEntry));
  };
  const auto indexes = std::views::iota(size_t{0}, header_table_.size() / sizeof(HeaderEntry));
  const auto after = std::ranges::upper_bound(
      indexes, address, {}, [&](size_t index) { return header_address_ + entry(index).start; });
  if (after == indexes.begin()) return std::nullopt;
  return if_covering(read_fde(eh_frame_, header_address_ + entry(*(after - 1)).fde - eh_frame_.address),
                     address);
}

std::optional<FrameDescription> FrameTable::search_index(uint64_t address) const {
  std::call_once(indexed_, &FrameTable::build_index, this);
  const auto after = std::ranges::upper_bound(index_, address, {}, &IndexEntry::start);
  if (after == index_.begin()) return std::nullopt;
  const IndexEntry& entry = *(after - 1);
  return if_covering(read_fde(entry.in_debug_frame ? debug_frame_ : eh_frame_, entry.offset), address);
}

void FrameTable::build_index() const {
  const Section* section = elf_.find_section(".debug_frame");
  if (section == nullptr) section = elf_.find_section(".zdebug_frame");
  if (section != nullptr && !is_compressed(*section)) {
    debug_frame_.bytes = section->bytes;
  } else if (section != nullptr) {
    unpacked_debug_frame_.reserve(std::min(unpacked_size(*section), kMaxUnindexedBytes));
    if (append_unpacked(*section, unpacked_debug_frame_)) debug_frame_.bytes = unpacked_debug_frame_;
  }
  for (const Entries& entries : {debug_frame_, header_table_.empty() ? eh_frame_ : Entries{}}) {
    uint64_t offset = 0;
    while (const std::optional<Entry> entry =
               offset < kMaxUnindexedBytes ? read_entry(entries, offset) : std::nullopt) {
      // The linker leaves the entries of discarded functions at address 0.
      if (const std::optional<FrameDescription> function = read_fde(entries, offset);
          function && function->start != 0) {
        index_.push_back({function->start, static_cast<uint32_t>(offset), entries.is_debug_frame});
      }
      offset = entry->end;
    }
  }
  std::ranges::sort(index_, {}, &IndexEntry::start);
}

}  // namespace podprof::agent
