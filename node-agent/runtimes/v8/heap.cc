#include "node-agent/runtimes/v8/heap.h"

#include <algorithm>

#include "node-agent/runtimes/text.h"

namespace podprof::agent::v8 {
namespace {

constexpr size_t kMaxBlocks = 512;
constexpr size_t kMaxTypes = 4096;
constexpr uint32_t kMaxNameLength = 1024;
constexpr Tagged kWeakBit = 2;

// Strings are laid out alike in every version.
enum Representation : uint8_t { kSequential = 0, kCons = 1, kExternal = 2, kSliced = 3, kThin = 5 };
constexpr int kRepresentationMask = 7;
constexpr int kOneByteBit = 8;
constexpr int kUncachedBit = 16;
constexpr int kNotInternalizedBit = 32;
constexpr int kStringLength = 12;
constexpr int kStringFirst = 16;   // characters, or a string, or an external resource
constexpr int kStringSecond = 24;  // a string, or an offset, or the resource's characters
constexpr int kMaxStringParts = 4096;

// Of a string that is in one piece. An address that cannot be read, if only the embedder knows where they
// are.
uint64_t characters_of(Heap& heap, Tagged string, int type) {
  constexpr uint64_t kUnreadable = uint64_t{1} << 63;
  if ((type & kRepresentationMask) == kSequential) return string - V8_OBJECT_TAG + kStringFirst;
  return (type & kUncachedBit) == 0 ? heap.field(string, kStringSecond) : kUnreadable;
}

}  // namespace

void Heap::refresh() {
  blocks_.clear();
  block_numbers_.clear();
}

const Heap::Block* Heap::block_at(uint64_t address) {
  if (block_numbers_.size() >= kMaxBlocks) refresh();
  const auto [entry, is_new] = block_numbers_.try_emplace(address);
  if (is_new) {
    if (memory_.read_into(address, blocks_.emplace_back())) entry->second = blocks_.size() - 1;
  }
  return entry->second ? &blocks_[*entry->second] : nullptr;
}

bool Heap::read_into(uint64_t address, std::span<char> out) {
  if (out.size() > sizeof(Block)) return memory_.read_into(address, out);
  while (!out.empty()) {
    const uint64_t offset = address % sizeof(Block);
    const Block* block = block_at(address - offset);
    if (block == nullptr) return false;
    const size_t size = std::min(out.size(), sizeof(Block) - offset);
    std::memcpy(out.data(), block->data() + offset, size);
    out = out.subspan(size);
    address += size;
  }
  return true;
}

std::string Heap::bytes(uint64_t address, uint64_t size) {
  if (size > sizeof(Block)) return memory_.read_bytes(address, size);
  std::string bytes(size, '\0');
  return read_into(address, bytes) ? bytes : std::string();
}

int Heap::type_in(Tagged map) {
  if (const auto known = types_.find(map); known != types_.end()) return known->second;
  // The map of a map is its own map, or for a context's maps is one step from it.
  const Tagged root = field(field(map, 0), 0);
  if (!is_object(root) || field(root, 0) != root) return kNoType;
  const int type = field<uint16_t>(map, layout_.type_in_map);
  // The maps of V8's own objects never move. Those of JavaScript's may, which at worst lets one more read
  // fail.
  if (types_.size() >= kMaxTypes) types_.clear();
  return types_[map] = type;
}

Tagged Heap::element(Tagged array, uint64_t index) {
  if (index >= length_of(array)) return 0;
  const Tagged word = field(array, kArrayStart + index * sizeof(Tagged));
  return is_small_integer(word) ? word : word & ~kWeakBit;
}

std::string Heap::bytes_of(Tagged array, uint64_t start, uint64_t limit) {
  const uint64_t length = length_of(array);
  if (start >= length) return {};
  return bytes(array - V8_OBJECT_TAG + kArrayStart + start, std::min(length - start, limit));
}

std::string Heap::table_in(Tagged object, int offset) {
  const Tagged table = field(object, offset);
  return type_of(table) == layout_.type.table ? bytes_of(table) : std::string();
}

bool Heap::send_characters(uint64_t address, uint64_t count, bool is_wide, const TextSink& sink) {
  constexpr uint64_t kStep = 64 << 10;
  const uint64_t size = is_wide ? 2 * count : count;
  for (uint64_t done = 0; done < size; done += kStep) {
    const std::string part = bytes(address + done, std::min(kStep, size - done));
    if (part.empty()) return false;
    sink(part, is_wide);
  }
  return true;
}

bool Heap::read_text(Tagged string, uint32_t limit, const TextSink& sink) {
  struct Part {
    Tagged string;
    uint64_t start;
    uint64_t count;
  };
  std::vector<Part> parts{{string, 0, std::min(limit, field<uint32_t>(string, kStringLength))}};
  for (int step = 0; step < kMaxStringParts && !parts.empty(); ++step) {
    const auto [part, start, count] = parts.back();
    parts.pop_back();
    const int type = type_of(part);
    if (type == kNoType || type >= layout_.type.first_non_string) return false;
    if (start + count > field<uint32_t>(part, kStringLength)) return false;
    const bool is_wide = (type & kOneByteBit) == 0;
    const uint64_t skipped = is_wide ? 2 * start : start;
    switch (type & kRepresentationMask) {
      case kSequential:
      case kExternal:
        if (!send_characters(characters_of(*this, part, type) + skipped, count, is_wide, sink)) return false;
        break;
      case kCons: {
        const Tagged first = field(part, kStringFirst);
        const uint64_t middle = field<uint32_t>(first, kStringLength);
        const uint64_t in_first = start < middle ? std::min(count, middle - start) : 0;
        if (in_first < count)
          parts.push_back({field(part, kStringSecond), start + in_first - middle, count - in_first});
        if (in_first > 0) parts.push_back({first, start, in_first});
        break;
      }
      case kSliced:
        parts.push_back({field(part, kStringFirst), start + (field(part, kStringSecond) >> 32), count});
        break;
      case kThin:
        parts.push_back({field(part, kStringFirst), start, count});
        break;
      default:
        return false;
    }
  }
  return parts.empty();
}

bool Heap::is_internalized(Tagged string) {
  const int type = type_of(string);
  return type != kNoType && type < layout_.type.first_non_string && (type & kNotInternalizedBit) == 0;
}

std::string Heap::text_of(Tagged string) {
  std::u16string units;
  const bool whole = read_text(string, kMaxNameLength, [&](Bytes part, bool is_wide) {
    for (ByteReader reader(part); !reader.at_end();)
      units += is_wide ? reader.read<char16_t>() : reader.read<uint8_t>();
  });
  return whole ? to_utf8({reinterpret_cast<const char*>(units.data()), 2 * units.size()}, 2) : std::string();
}

}  // namespace podprof::agent::v8
