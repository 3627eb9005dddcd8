#include "node-agent/runtimes/v8/compiled_code.h"

#include <algorithm>

#include "node-agent/runtimes/v8/processor.h"
#include "node-agent/runtimes/v8/tables.h"

namespace podprof::agent::v8 {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr uint64_t kMaxCodeBytes = 1 << 20;
constexpr size_t kMaxPagesInBatch = 8192;
constexpr size_t kMaxKnownCodes = 1 << 15;
constexpr size_t kMaxInlinedCalls = 64;
constexpr uint64_t kMaxTranslationBytes = 4096;

constexpr int kCodeInInstructionStream = 8;
constexpr int kSharedInWrapper = 8;
constexpr uint8_t kKindMask = 15;

// Indexes in the deoptimisation data. All but the first count from that of the inlinings.
constexpr int kTranslations = 0;
constexpr int kExitsStart = 1;
constexpr int kEagerExitCount = 2;
constexpr int kLazyExitCount = 3;
constexpr int kFirstExit = 4;
// Each exit's words.
constexpr uint64_t kExitWords = 3;
constexpr int kTranslationInExit = 1;
constexpr int kOffsetInExit = 2;

struct Inlining {
  uint64_t call_position;
  int32_t function;  // an index in the literals; -1 for the function itself
};

}  // namespace

std::optional<Code> CompiledCode::read(uint64_t start) {
  const Layout& layout = heap_.layout();
  Tagged object = start - layout.code.header_bytes + V8_OBJECT_TAG;
  if (heap_.type_of(object) != layout.type.instruction_stream) return std::nullopt;
  if (layout.code.start != 0) {
    object = heap_.field(object, kCodeInInstructionStream);
    if (heap_.type_of(object) != layout.type.code || heap_.field(object, layout.code.start) != start)
      return std::nullopt;
  }
  using Kind = Code::Kind;
  const int kind = heap_.field<uint8_t>(object, layout.code.flags) & kKindMask;
  return Code{.object = object,
              .kind = kind > layout.code.baseline_kind + 1 ? Kind::kTurboFan
                      : kind > layout.code.baseline_kind   ? Kind::kMaglev
                      : kind == layout.code.baseline_kind  ? Kind::kBaseline
                      : kind == layout.code.regexp_kind    ? Kind::kRegExp
                                                           : Kind::kOther,
              .start = start,
              .size = heap_.field<uint32_t>(object, layout.code.size)};
}

// Goes back to the nearest header. V8's own way needs tables that it does not export.
std::optional<Code> CompiledCode::search(uint64_t address) {
  const Layout& layout = heap_.layout();
  uint64_t page = 0;
  std::string bytes;
  for (uint64_t start = address - address % kCodeAlignment; address - start < kMaxCodeBytes;
       start -= kCodeAlignment) {
    const uint64_t header = start - layout.code.header_bytes;
    if (bytes.empty() || header < page) {
      ++pages_searched_;
      page = header - header % kPageBytes;
      bytes = heap_.bytes(page, header + sizeof(Tagged) - page);
      if (bytes.empty()) break;
    }
    const auto map = read_at<Tagged>(bytes, header - page);
    if (!is_object(map) || heap_.type_in(map) != layout.type.instruction_stream) continue;
    if (const std::optional<Code> code = read(start)) return code;
  }
  return std::nullopt;
}

std::optional<Code> CompiledCode::find(uint64_t address) {
  if (const auto known = starts_.upper_bound(address); known != starts_.end() && known->second <= address) {
    const std::optional<Code> code = read(known->second);
    if (code && code->start + code->size == known->first) return code;
    starts_.erase(known);
  }
  if (pages_searched_ >= kMaxPagesInBatch || not_found_.contains(address)) return std::nullopt;
  const std::optional<Code> code = search(address);
  if (!code || address - code->start >= code->size) {
    not_found_.insert(address);
    return std::nullopt;
  }
  if (starts_.size() >= kMaxKnownCodes) starts_.clear();
  starts_[code->start + code->size] = code->start;
  return code;
}

Tagged CompiledCode::owner_of(const Code& code, Tagged guess) {
  const Layout& layout = heap_.layout();
  if (code.kind == Code::Kind::kMaglev || code.kind == Code::Kind::kTurboFan) {
    const Tagged shared = heap_.element(heap_.field(code.object, layout.code.data), layout.deopt.shared);
    return layout.deopt.shared_is_wrapped && heap_.type_of(shared) != layout.type.shared
               ? heap_.field(shared, kSharedInWrapper)
               : shared;
  }
  const Tagged bytecode = code.kind == Code::Kind::kBaseline ? functions_.bytecode_in(code.object) : 0;
  return functions_.owner_of(bytecode, guess);
}

Calls CompiledCode::calls_at(const Code& code, Tagged owner, uint64_t address, bool is_call) {
  const Layout& layout = heap_.layout();
  const std::shared_ptr<const Function> function = functions_.find(owner);
  if (!function || !function->script) return {};
  const uint64_t offset = address - code.start;
  if (code.kind == Code::Kind::kBaseline)
    return {{function, baseline_position(code, function->bytecode, offset)}};

  const Tagged data = heap_.field(code.object, layout.code.data);
  const uint32_t exits_start = small_integer(heap_.element(data, layout.deopt.inlinings + kExitsStart));
  const std::string positions = heap_.table_in(code.object, layout.code.positions);
  Calls calls;
  if (offset + 1 >= exits_start) {
    // Deoptimising a frame makes it return to an exit, which has no position.
    if (const std::optional<uint32_t> exit = exit_at(data, offset + 1)) calls = calls_by_exit(data, *exit);
  } else {
    if (!positions.empty()) calls = calls_by_positions(data, positions, offset);
    if (code.kind == Code::Kind::kMaglev)
      calls = calls_in_maglev(code, data, std::move(calls), offset, is_call);
  }
  if (calls.empty()) calls.emplace_back();
  // A function that is inlined in itself has no literal.
  for (Call& call : calls) {
    if (!call.function) call.function = function;
  }
  return calls;
}

int32_t CompiledCode::baseline_position(const Code& code, Tagged bytecode, uint64_t offset) {
  const Layout& layout = heap_.layout();
  const std::string bytecodes =
      heap_.bytes(bytecode - V8_OBJECT_TAG + layout.bytecode.start, heap_.length_of(bytecode));
  const std::optional<uint32_t> found = find_bytecode(heap_.table_in(code.object, layout.code.positions),
                                                      offset, bytecodes, layout.bytecode_sizes);
  return found ? functions_.position_in(bytecode, *found) : -1;
}

// Where Maglev records positions they are right about the function, but may give a call the position of the
// statement before it. The exits have the calls right.
Calls CompiledCode::calls_in_maglev(const Code& code, Tagged data, Calls by_positions, uint64_t offset,
                                    bool is_call) {
  if (by_positions.size() == 1 && !is_call) return by_positions;
  const std::optional<uint32_t> exit = nearest_exit(code, data, offset, is_call);
  Calls calls = exit ? calls_by_exit(data, *exit) : Calls();
  if (by_positions.empty()) return calls;
  const auto is_same = [](const Call& exact, const Call& call) {
    return !call.function || call.function == exact.function;
  };
  if (!std::ranges::equal(calls, by_positions, is_same)) return by_positions;
  if (!is_call) calls.front().offset = by_positions.front().offset;
  return calls;
}

Calls CompiledCode::calls_by_positions(Tagged data, Bytes table, uint64_t offset) {
  const Layout& layout = heap_.layout();
  SourcePosition position = find_position(table, offset, layout.positions_have_two_flags);
  Calls calls;
  while (position.inlining >= 0) {
    const std::string entry = heap_.bytes_of(heap_.element(data, layout.deopt.inlinings),
                                             position.inlining * sizeof(Inlining), sizeof(Inlining));
    if (entry.size() < sizeof(Inlining) || calls.size() == kMaxInlinedCalls) return {};
    const auto inlining = read_at<Inlining>(entry, 0);
    Call& call = calls.emplace_back(Call{.offset = position.offset});
    if (inlining.function >= 0) {
      call.function =
          functions_.find(heap_.element(heap_.element(data, layout.deopt.literals), inlining.function));
      if (!call.function) return {};
    }
    position = SourcePosition::unpack(inlining.call_position);
  }
  calls.push_back({.offset = position.offset});
  return calls;
}

Calls CompiledCode::calls_by_exit(Tagged data, uint32_t exit) {
  const Layout& layout = heap_.layout();
  const Tagged translations = heap_.element(data, kTranslations);
  const uint32_t start = small_integer(
      heap_.element(data, layout.deopt.inlinings + kFirstExit + exit * kExitWords + kTranslationInExit));
  const std::string translation = heap_.bytes_of(translations, start, kMaxTranslationBytes);
  const uint64_t distance = distance_to_basis(translation);
  const std::string basis =
      heap_.bytes_of(translations, start - distance, std::min(distance, kMaxTranslationBytes));
  Calls calls;
  for (const TranslatedFrame& frame : read_translation(translation, basis, layout.translations)) {
    const std::shared_ptr<const Function> function =
        functions_.find(heap_.element(heap_.element(data, layout.deopt.literals), frame.function));
    if (!function || calls.size() == kMaxInlinedCalls) return {};
    calls.push_back({function, functions_.position_in(function->bytecode, frame.bytecode_offset)});
  }
  std::ranges::reverse(calls);
  return calls;
}

// Maglev's exits are in the order of their code. TurboFan's are not always, and then there is no answer.
std::optional<uint32_t> CompiledCode::exit_at(Tagged data, uint64_t offset) {
  const int base = heap_.layout().deopt.inlinings;
  const auto number = [&](uint64_t index) { return heap_.element(data, base + index) >> 32; };
  uint64_t low = 0;
  uint64_t high = number(kEagerExitCount) + number(kLazyExitCount);
  while (low < high) {
    const uint64_t middle = (low + high) / 2;
    const uint64_t found = number(kFirstExit + middle * kExitWords + kOffsetInExit);
    if (found == offset) return middle;
    if (found < offset) low = middle + 1;
    if (found > offset) high = middle;
  }
  return std::nullopt;
}

// Maglev records the frames to rebuild after each call and each failed
// check, so a call is known exactly, and other instructions go by the nearest of the two.
std::optional<uint32_t> CompiledCode::nearest_exit(const Code& code, Tagged data, uint64_t offset,
                                                   bool is_call) {
  constexpr uint64_t kMaxTableBytes = 16 << 10;
  constexpr uint64_t kReach = 256;
  constexpr uint64_t kReachOfSlowPath = 48;
  const Layout& layout = heap_.layout();
  if (layout.translations.operand_counts.empty()) return std::nullopt;
  const uint64_t table_bytes = heap_.field<uint32_t>(code.object, layout.code.size + sizeof(uint32_t));
  const std::vector<Safepoint> safepoints =
      read_safepoints(heap_.bytes(code.start + code.size, std::min(table_bytes, kMaxTableBytes)),
                      layout.length_in_safepoints);
  if (is_call) {
    const auto exact = std::ranges::find(safepoints, offset + 1, &Safepoint::return_offset);
    if (exact != safepoints.end()) return exact->exit;
    // A slow path, such as an allocation's, lies at the end of the code and jumps back to where it belongs.
    const std::string after =
        heap_.bytes(code.start + offset + 1, std::min(kReachOfSlowPath, code.size - offset - 1));
    for (size_t at = 0; at < after.size(); at += kInstructionAlignment) {
      const uint64_t target = offset + 1 + at + far_jump(from(after, at)).value_or(0);
      if (target >= offset) continue;
      offset = target;
      break;
    }
  }

  std::optional<uint32_t> nearest;
  uint64_t least = UINT64_MAX;
  const auto distance_to = [&](uint64_t place) { return place < offset ? offset - place : place - offset; };
  for (const Safepoint& safepoint : safepoints) {
    if (distance_to(safepoint.return_offset) >= least) continue;
    least = distance_to(safepoint.return_offset);
    nearest = safepoint.exit;
  }
  const uint64_t exits_start = heap_.element(data, layout.deopt.inlinings + kExitsStart) >> 32;
  const uint64_t first = (offset - std::min(offset, kReach)) / kInstructionAlignment * kInstructionAlignment;
  const std::string around = heap_.bytes(code.start + first, std::min(2 * kReach, code.size - first));
  for (size_t at = 0; at < around.size(); at += kInstructionAlignment) {
    const uint64_t target = first + at + far_conditional_jump(from(around, at)).value_or(0);
    if (target < exits_start || distance_to(first + at) >= least) continue;
    if (const std::optional<uint32_t> exit = exit_at(data, target)) {
      least = distance_to(first + at);
      nearest = exit;
    }
  }
  return nearest;
}

}  // namespace podprof::agent::v8
