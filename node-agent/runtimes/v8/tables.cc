#include "node-agent/runtimes/v8/tables.h"

#include <array>

namespace podprof::agent::v8 {
namespace {

constexpr size_t kOperandWidths = 3;
constexpr uint8_t kLastInterpretedFrameOpcode = 1;
constexpr uint8_t kLastJavaScriptFrameOpcode = 3;

uint64_t read_zigzag(ByteReader& reader) {
  const uint64_t bits = reader.read_uleb();
  return bits >> 1 ^ -(bits & 1);
}

uint32_t read_little_endian(ByteReader& reader, uint32_t size) {
  uint64_t value = 0;
  for (uint32_t i = 0; i < size; ++i) value |= uint64_t{reader.read<uint8_t>()} << 8 * i;
  return static_cast<uint32_t>(value);
}

// 0 if it is not a bytecode.
size_t size_of_bytecode(Bytes bytecodes, Bytes sizes) {
  const size_t count = sizes.size() / kOperandWidths;
  ByteReader reader(bytecodes);
  size_t bytecode = reader.read<uint8_t>();
  // The first two are prefixes that widen the next one's operands.
  const size_t width = bytecode < 2 ? bytecode + 1 : 0;
  if (width != 0) bytecode = reader.read<uint8_t>();
  if (!reader.ok() || bytecode >= count) return 0;
  return reader.position() - 1 + static_cast<uint8_t>(sizes[width * count + bytecode]);
}

struct Instruction {
  uint8_t opcode = 0;
  std::array<uint64_t, 3> operands{};  // the rest are of no use here
};

// The last opcode says to repeat so many instructions of the basis. Bytes past it are a short form of that.
std::optional<Instruction> read_instruction(ByteReader& reader, const TranslationFormat& format) {
  const size_t opcodes = format.operand_counts.size();
  Instruction instruction{.opcode = reader.read<uint8_t>()};
  if (instruction.opcode >= opcodes)
    return Instruction{static_cast<uint8_t>(opcodes - 1), {instruction.opcode - opcodes}};
  for (size_t i = 0; i < format.operand_counts[instruction.opcode]; ++i) {
    const uint64_t operand = reader.read_uleb();
    if (i < instruction.operands.size()) instruction.operands[i] = operand;
  }
  return reader.ok() ? std::optional(instruction) : std::nullopt;
}

bool begins_translation(const Instruction& instruction, const TranslationFormat& format) {
  return instruction.opcode == format.first_begin || instruction.opcode == format.first_begin + 1;
}

// With its repeats written out.
std::vector<Instruction> read_instructions(Bytes translation, const std::vector<Instruction>& basis,
                                           const TranslationFormat& format) {
  std::vector<Instruction> instructions;
  ByteReader reader(translation);
  while (const std::optional<Instruction> next = read_instruction(reader, format)) {
    if (begins_translation(*next, format) != instructions.empty()) break;
    if (next->opcode != format.operand_counts.size() - 1) {
      instructions.push_back(*next);
      continue;
    }
    for (uint64_t left = next->operands[0]; left > 0; --left) {
      if (instructions.size() >= basis.size()) return instructions;
      instructions.push_back(basis[instructions.size()]);
    }
  }
  return instructions;
}

// The lowest bit is the sign.
int32_t to_signed(uint64_t operand) {
  const auto size = static_cast<int32_t>(operand >> 1 & INT32_MAX);
  return (operand & 1) != 0 ? -size : size;
}

}  // namespace

SourcePosition SourcePosition::unpack(uint64_t bits) {
  // The lowest bit marks a position in V8's own source. Both fields are stored plus one.
  if ((bits & 1) != 0) return {};
  return {static_cast<int32_t>(bits >> 1 & 0x3fffffff) - 1, static_cast<int32_t>(bits >> 31 & 0xffff) - 1};
}

SourcePosition find_position(Bytes table, uint64_t code_offset, bool has_two_flags) {
  uint64_t offset = 0;
  uint64_t bits = 0;
  for (ByteReader reader(table); !reader.at_end();) {
    offset += reader.read_uleb() >> (has_two_flags ? 2 : 1);
    if (offset > code_offset) break;
    bits += read_zigzag(reader);
    if (!reader.ok()) return {};
  }
  return SourcePosition::unpack(bits);
}

std::optional<uint32_t> find_bytecode(Bytes table, uint64_t code_offset, Bytes bytecodes,
                                      Bytes bytecode_sizes) {
  // The table has the size of the prologue, and then that of each bytecode's instructions.
  ByteReader reader(table);
  uint64_t end = reader.read_uleb();
  if (code_offset < end) return std::nullopt;
  for (uint32_t offset = 0; !reader.at_end();) {
    const size_t size = size_of_bytecode(from(bytecodes, offset), bytecode_sizes);
    end += reader.read_uleb();
    if (size == 0 || !reader.ok()) break;
    if (code_offset < end) return offset;
    offset += size;
  }
  return std::nullopt;
}

std::vector<Safepoint> read_safepoints(Bytes table, int length_offset) {
  constexpr uint64_t kHeaderBytes = 16;
  const auto length = read_at<uint32_t>(table, length_offset);
  const auto sizes = read_at<uint32_t>(table, length_offset + sizeof(uint32_t));
  const bool has_exits = (sizes & 1) != 0;
  const uint32_t register_bytes = sizes >> 1 & 7;
  const uint32_t offset_bytes = sizes >> 4 & 7;
  const uint32_t exit_bytes = sizes >> 7 & 7;
  std::vector<Safepoint> safepoints;
  ByteReader reader(table, kHeaderBytes);
  for (uint32_t i = 0; has_exits && i < length; ++i) {
    const uint32_t offset = read_little_endian(reader, offset_bytes);
    const uint32_t exit_plus_one = read_little_endian(reader, exit_bytes);
    reader.take(offset_bytes + 1 + register_bytes);
    if (!reader.ok()) return {};
    if (exit_plus_one != 0) safepoints.push_back({offset, exit_plus_one - 1});
  }
  return safepoints;
}

uint64_t distance_to_basis(Bytes translation) { return ByteReader(translation, 1).read_uleb(); }

std::vector<TranslatedFrame> read_translation(Bytes translation, Bytes basis,
                                              const TranslationFormat& format) {
  if (format.operand_counts.empty()) return {};
  const std::vector<Instruction> instructions =
      read_instructions(translation, read_instructions(basis, {}, format), format);
  if (instructions.empty()) return {};
  std::vector<TranslatedFrame> frames;
  int64_t expected = to_signed(instructions.front().operands[2]);
  for (const auto& [opcode, operands] : instructions) {
    if (opcode <= kLastJavaScriptFrameOpcode) --expected;
    if (opcode <= kLastInterpretedFrameOpcode)
      frames.push_back({to_signed(operands[0]), to_signed(operands[1])});
  }
  if (expected != 0) frames.clear();
  return frames;
}

}  // namespace podprof::agent::v8
