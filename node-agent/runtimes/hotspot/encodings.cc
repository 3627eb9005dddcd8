#include "node-agent/runtimes/hotspot/encodings.h"

#include <algorithm>

namespace podprof::agent::hotspot {
namespace {

constexpr size_t kMaxInlinedCalls = 256;

// The sign is the lowest bit. The result wraps around, as the sums that it goes into do.
uint32_t read_packed_difference(ByteReader& reader, Packing packing) {
  const uint32_t value = read_packed(reader, packing);
  return (value >> 1) ^ -(value & 1);
}

}  // namespace

uint32_t read_packed(ByteReader& reader, Packing packing) {
  constexpr uint32_t kFirstContinuingByte = 192;
  constexpr int kMaxBytes = 5;
  const uint32_t excluded = packing == Packing::kNoZeroByte ? 1 : 0;
  uint32_t sum = 0;
  for (int i = 0; i < kMaxBytes; ++i) {
    const auto byte = reader.read<uint8_t>();
    if (byte < excluded) reader.fail();
    if (!reader.ok()) return 0;
    sum += (byte - excluded) << (6 * i);
    if (byte < kFirstContinuingByte) break;
  }
  return sum;
}

LineTable::LineTable(Bytes packed, Packing packing) {
  constexpr uint8_t kLongForm = 0xff;
  ByteReader reader(packed);
  uint32_t bci = 0;
  uint32_t line = 0;
  while (const auto step = reader.read<uint8_t>()) {
    bci += step == kLongForm ? read_packed_difference(reader, packing) : step >> 3;
    line += step == kLongForm ? read_packed_difference(reader, packing) : step & 7;
    if (reader.ok() && line <= UINT16_MAX)
      starts_.push_back({static_cast<int32_t>(bci), static_cast<int32_t>(line)});
  }
  std::ranges::stable_sort(starts_, {}, &Start::bci);
}

int32_t LineTable::line_at(int32_t bci) const {
  const auto after = std::ranges::upper_bound(starts_, std::max(bci, 0), {}, &Start::bci);
  return after == starts_.begin() ? 0 : std::prev(after)->line;
}

std::vector<Scope> read_scopes(Bytes scopes, uint32_t offset, Packing packing) {
  std::vector<Scope> calls;
  while (offset != 0) {
    ByteReader reader(scopes, offset);
    offset = read_packed(reader, packing);
    const uint32_t method_index = read_packed(reader, packing);
    const auto bci = static_cast<int32_t>(read_packed(reader, packing) + kEntryBci);
    if (!reader.ok() || calls.size() == kMaxInlinedCalls) return {};
    calls.push_back({method_index, bci});
  }
  return calls;
}

std::vector<Field> read_field_array(Bytes array) {
  struct Entry {
    uint16_t access, name, signature, initial_value, low, high;
  };
  constexpr uint16_t kAddedByJvm = 0x400;  // then its name is not in the constant pool
  constexpr int kTagBits = 2;
  std::vector<Field> fields;
  for (size_t at = 0; at + sizeof(Entry) <= array.size(); at += sizeof(Entry)) {
    const auto entry = read_at<Entry>(array, at);
    if ((entry.access & kAddedByJvm) == 0)
      fields.push_back({entry.name, (uint32_t{entry.high} << 16 | entry.low) >> kTagBits});
  }
  return fields;
}

std::vector<Field> read_field_stream(Bytes stream) {
  ByteReader reader(stream);
  const auto next = [&] { return read_packed(reader, Packing::kNoZeroByte); };
  const uint32_t declared = next();
  next();  // how many the JVM added after those
  std::vector<Field> fields;
  while (fields.size() < declared) {
    const uint32_t name = next();
    next();  // the signature
    const uint32_t offset = next();
    next();  // the access flags
    const uint32_t flags = next();
    // An initial value, a generic signature and a contention group each add a number.
    for (const uint32_t optional : {1, 4, 16}) {
      if ((flags & optional) != 0) next();
    }
    if (!reader.ok()) break;
    fields.push_back({name, offset});
  }
  return fields;
}

bool is_name(std::string_view text) {
  return !text.empty() && std::ranges::none_of(text, [](unsigned char byte) { return byte < ' '; });
}

std::string class_name(std::string_view internal_name) {
  constexpr std::string_view kLambda = "$$Lambda";
  std::string name(internal_name.substr(0, internal_name.rfind("+0x")));
  if (const size_t lambda = name.rfind(kLambda);
      lambda != std::string::npos &&
      name.find_first_not_of("$0123456789", lambda + kLambda.size()) == std::string::npos) {
    name.resize(lambda + kLambda.size());
  }
  std::ranges::replace(name, '/', '.');
  return name;
}

std::string source_path(std::string_view internal_name, std::string_view file) {
  if (file.empty()) return {};
  return std::string(internal_name.substr(0, internal_name.rfind('/') + 1)).append(file);
}

}  // namespace podprof::agent::hotspot
