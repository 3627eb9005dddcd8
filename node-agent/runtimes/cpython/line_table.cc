#include "node-agent/runtimes/cpython/line_table.h"

namespace podprof::agent::cpython {
namespace {

constexpr int64_t kInstructionBytes = 2;

// Pairs of steps, in bytes and in lines, to the start of each line.
int64_t line_in_3_9(Bytes table, int64_t line, int64_t offset) {
  for (ByteReader reader(table); !reader.at_end();) {
    offset -= reader.read<uint8_t>();
    if (offset < 0) break;
    line += reader.read<int8_t>();
  }
  return line;
}

// Pairs of a range's length and the step to its line.
int64_t line_in_3_10(Bytes table, int64_t line, int64_t offset) {
  constexpr int kNoLine = -128;
  for (ByteReader reader(table); !reader.at_end();) {
    offset -= reader.read<uint8_t>();
    if (const auto step = reader.read<int8_t>(); step != kNoLine) line += step;
    if (offset < 0) return line;
  }
  return 0;
}

// Six bits a byte, lowest first, and the sign in the lowest of all.
int64_t signed_number(Bytes bytes) {
  constexpr int kMore = 64;
  ByteReader reader(bytes);
  int64_t value = 0;
  for (int shift = 0; shift < 36; shift += 6) {
    const auto byte = reader.read<uint8_t>();
    value |= int64_t{byte % kMore} << shift;
    if ((byte & kMore) == 0) break;
  }
  return value % 2 == 0 ? value / 2 : -(value / 2);
}

// Only the first byte of an entry has its top bit set. It holds the entry's form and its number of
// instructions.
int64_t line_since_3_11(Bytes table, int64_t line, int64_t offset) {
  constexpr int kFirstStepInForm = 10;
  constexpr int kNoColumns = 13;
  constexpr int kLong = 14;
  for (size_t at = 0; at < table.size(); ++at) {
    const auto head = static_cast<uint8_t>(table[at]);
    if (head < 0x80) continue;
    const int form = (head >> 3) % 16;
    if (form == kNoColumns || form == kLong) line += signed_number(from(table, at + 1));
    if (form >= kFirstStepInForm && form < kNoColumns) line += form - kFirstStepInForm;
    offset -= (head % 8 + 1) * kInstructionBytes;
    if (offset < 0) return line;
  }
  return 0;
}

}  // namespace

int32_t line_at(int minor_version, Bytes table, int32_t first_line, int32_t instruction) {
  const bool has_begun = instruction >= 0;
  if (!has_begun) return instruction >= -kInstructionBytes ? first_line : 0;
  if (minor_version == 9) return static_cast<int32_t>(line_in_3_9(table, first_line, instruction));
  if (minor_version == 10)
    return static_cast<int32_t>(line_in_3_10(table, first_line, instruction * kInstructionBytes));
  return static_cast<int32_t>(line_since_3_11(table, first_line, instruction));
}

}  // namespace podprof::agent::cpython
