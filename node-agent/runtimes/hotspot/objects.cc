#include "node-agent/runtimes/hotspot/objects.h"

#include <algorithm>
#include <bit>

#include "node-agent/runtimes/hotspot/methods.h"

namespace podprof::agent::hotspot {
namespace {

constexpr size_t kMaxOffsets = 4096;
constexpr int kMaxSuperclasses = 8;
constexpr uint64_t kMaxWellKnown = 160;
constexpr int kMaxLoaded = 20'000;

}  // namespace

// The JVM chooses these before it loads its first class, and keeps to them.
Objects::Expansion Objects::expansion(const Layout::Compression& compression,
                                      std::optional<Expansion>& known) {
  if (known) return *known;
  const bool is_chosen = word(layout_.objects.thread_class) != 0;
  const Expansion read{word(compression.base), number(compression.shift) % 32};
  if (is_chosen) known = read;
  return read;
}

uint64_t Objects::expand(uint32_t narrow) {
  const auto [base, shift] = reference_expansion();
  return narrow == 0 ? 0 : base + (uint64_t{narrow} << shift);
}

// Generational ZGC keeps colours in the low bits. One of bits 12 to 15 is set, and the address is above it.
uint64_t Objects::without_colour(uint64_t reference) const {
  constexpr int kFirstRemapBit = 12;
  if (!layout_.objects.coloured_references) return reference;
  return reference >> (kFirstRemapBit + 1 + std::countr_zero((reference >> kFirstRemapBit) | 8));
}

uint64_t Objects::reference_at(uint64_t address) {
  return layout_.objects.references.is_on ? expand(number(address)) : wide_reference_at(address);
}

uint64_t Objects::class_of(uint64_t object) {
  constexpr int kCompactClassShift = 42;
  if (object == 0) return 0;
  const bool is_compact = layout_.objects.compact_headers;
  const uint64_t field = word(is_compact ? object : object + kWordBytes);
  if (!is_compact && !layout_.objects.classes.is_on) return field;
  const auto [base, shift] = expansion(layout_.objects.classes, classes_);
  return base + ((is_compact ? field >> kCompactClassShift : static_cast<uint32_t>(field)) << shift);
}

std::string Objects::name_of(uint64_t klass) {
  return read_symbol(memory_, layout_, word(klass + layout_.klass.name));
}

uint64_t Objects::own_offset_of(uint64_t klass, std::string_view field) {
  constexpr uint32_t kMaxListBytes = 4096;
  const uint64_t list = word(klass + layout_.klass.fields);
  const bool is_stream = layout_.jdk >= 21;
  const uint32_t size = number(list) * (is_stream ? 1 : 2);
  const std::string bytes = memory_.read_bytes(list + sizeof(uint32_t), std::min(size, kMaxListBytes));
  const uint64_t pool = word(klass + layout_.klass.pool);
  for (const Field& each : is_stream ? read_field_stream(bytes) : read_field_array(bytes)) {
    if (read_pool_symbol(memory_, layout_, pool, each.name_index) == field) return each.offset;
  }
  return 0;
}

uint64_t Objects::offset_of(uint64_t klass, std::string_view field) {
  if (klass == 0) return 0;
  if (const auto known = offsets_.find(std::pair(klass, field)); known != offsets_.end())
    return known->second;
  uint64_t offset = 0;
  uint64_t holder = klass;
  for (int step = 0; offset == 0 && holder != 0 && step < kMaxSuperclasses; ++step) {
    offset = own_offset_of(holder, field);
    holder = layout_.classes.super != 0 ? word(holder + layout_.classes.super) : 0;
  }
  if (offsets_.size() == kMaxOffsets) offsets_.clear();
  // A read may have failed for its ration.
  if (offset != 0 || !name_of(klass).empty()) offsets_[{klass, field}] = offset;
  return offset;
}

uint64_t Objects::reference_in(uint64_t object, std::string_view field) {
  const uint64_t offset = offset_of(class_of(object), field);
  return offset == 0 ? 0 : reference_at(object + offset);
}

uint64_t Objects::static_field(uint64_t klass, std::string_view field) {
  const uint64_t offset = offset_of(klass, field);
  return offset == 0 ? 0 : wide_reference_at(word(klass + layout_.classes.mirror)) + offset;
}

uint64_t Objects::header_bytes() const {
  return layout_.objects.compact_headers ? 8 : layout_.objects.classes.is_on ? 12 : 16;
}

uint64_t Objects::first_element(uint64_t array, uint64_t element_bytes) const {
  const uint64_t offset = header_bytes() + sizeof(uint32_t);
  return array + offset + (layout_.jdk < 25 || element_bytes == kWordBytes ? offset % kWordBytes : 0);
}

std::vector<uint64_t> Objects::references_in(uint64_t array, uint64_t first, uint64_t count) {
  const bool is_narrow = layout_.objects.references.is_on;
  const uint64_t size = is_narrow ? sizeof(uint32_t) : kWordBytes;
  const std::string bytes = memory_.read_bytes(first_element(array, size) + first * size, count * size);
  std::vector<uint64_t> references;
  for (size_t at = 0; at < bytes.size(); at += size) {
    const uint64_t stored =
        is_narrow ? read_at<uint32_t>(bytes, at) : without_colour(read_at<uint64_t>(bytes, at));
    if (stored != 0) references.push_back(is_narrow ? expand(stored) : stored);
  }
  return references;
}

uint64_t Objects::find_well_known(std::string_view name) {
  const std::string classes = memory_.read_bytes(layout_.classes.well_known, kMaxWellKnown * kWordBytes);
  for (size_t at = 0; at < classes.size(); at += kWordBytes) {
    const auto klass = read_at<uint64_t>(classes, at);
    if (klass != 0 && name_of(klass) == name) return klass;
  }
  return 0;
}

void Objects::visit_new_classes(const std::function<void(std::string_view, uint64_t)>& visit) {
  const uint64_t loader = word(word(layout_.objects.thread_class) + layout_.classes.loader);
  uint64_t klass = word(loader + layout_.classes.first_in_loader);
  const uint64_t known = std::exchange(newest_class_, klass);
  for (int step = 0; klass != 0 && klass != known && step < kMaxLoaded; ++step) {
    visit(name_of(klass), klass);
    klass = word(klass + layout_.classes.next_of_loader);
  }
}

}  // namespace podprof::agent::hotspot
