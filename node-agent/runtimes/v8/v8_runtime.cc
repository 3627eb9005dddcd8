// Walks V8's frames. All of them keep the frame pointer, so the walk needs only the copy of the stack. The
// care goes to the leaf, which may have no frame yet or no longer, and to builtins that never make one.
#include "node-agent/runtimes/v8/v8_runtime.h"

#include <algorithm>

#include "node-agent/runtimes/v8/frame_namer.h"
#include "node-agent/runtimes/v8/processor.h"

namespace podprof::agent::v8 {
namespace {

// How far above the stack pointer code with no frame may have left its return address.
constexpr uint64_t kMaxPushedWords = 32;

uint64_t without_signature(uint64_t word) { return word & host_architecture().address_mask; }

class V8Runtime final : public Runtime {
 public:
  V8Runtime(const RuntimeHost& host, const Layout& layout)
      : elf_(host.elf), layout_(layout), namer_(host.memory, layout_, host.frame_table, host.root) {}

  runtime_process bpf_reader() override {
    return with_layout(READER_V8,
                       v8_layout{.shared_in_function = static_cast<__u64>(layout_.shared_in_function),
                                 .stamp_in_shared = static_cast<__u64>(layout_.shared.stamp)});
  }

  // JavaScript's frames are small, and compilers written in it recurse thousands deep.
  [[nodiscard]] size_t max_frames() const override { return 4 * kMaxFrames; }

  void begin(const ThreadMoment& moment) override {
    stack_ = &moment.copied;
    noted_ = from(moment.note, offsetof(v8_note, frames));
    is_still_ = moment.is_still;
    namer_.begin(moment.time);
  }

  Step step(Cursor& cursor, Backtrace& trace) override {
    const Place place = place_of(cursor, cursor.registers[kPc] - (cursor.after_call ? 1 : 0));
    if (place == Place::kElsewhere) return Step::kNotMine;
    const std::optional<Frame> frame = frame_at(cursor);
    if (!frame) return Step::kNotMine;
    if (place == Place::kBuiltin) return step_builtin(*frame, cursor, trace);
    if (frame->header.context == static_cast<uint64_t>(layout_.wasm_frame_type) << 1) return Step::kNotMine;
    return cursor.after_call ? step_call(*frame, cursor, trace) : step_leaf(*frame, cursor, trace);
  }

  void finish(Backtrace& trace) override {
    const auto is_named = [](const TracedFrame& frame) {
      return frame.is_managed && frame.address != ManagedFrames::kUnnamed;
    };
    const bool ran_script = std::ranges::any_of(trace.frames, &TracedFrame::is_managed);
    if (trace.end == StackEnd::kRoot && ran_script && std::ranges::none_of(trace.frames, is_named))
      trace.end = StackEnd::kLanguageFramesMissing;
  }

 private:
  enum class Place : uint8_t { kElsewhere, kBuiltin, kGenerated };

  // What the frame pointer points to.
  struct Frame {
    uint64_t fp = 0;
    uint64_t sp = 0;
    v8_frame_header header{};
    std::optional<Identity> identity;  // if it is a function's, whether JavaScript or a builtin

    // What lies below the stack pointer is left over from earlier calls.
    [[nodiscard]] bool has_slot(uint64_t below_fp) const { return fp - sp >= below_fp; }
  };

  // V8 may map its builtins a second time, close to its compiled code.
  [[nodiscard]] Place place_of(const Cursor& cursor, uint64_t address) const {
    const std::optional<CodeMap::Code> code = cursor.code->find_code(address);
    if (!code) return Place::kElsewhere;
    if (code->rules == nullptr) return Place::kGenerated;
    const bool is_builtin = &code->rules->elf() == &elf_ && code->address >= layout_.builtins_start &&
                            code->address < layout_.builtins_end;
    return is_builtin ? Place::kBuiltin : Place::kElsewhere;
  }

  std::optional<Frame> frame_at(const Cursor& cursor) {
    Frame frame{.fp = cursor.registers[kFp], .sp = cursor.registers[kSp]};
    const auto header = stack_->read<v8_frame_header>(frame.fp - V8_HEADER_BELOW_FP);
    if (!header || frame.fp < frame.sp) return std::nullopt;
    frame.header = *header;
    if (frame.has_slot(V8_HEADER_BELOW_FP) && is_object(header->context) && is_object(header->function))
      frame.identity = identify(frame);
    return frame;
  }

  Identity identify(const Frame& frame) {
    for (; noted_.size() >= sizeof(v8_frame); noted_.remove_prefix(sizeof(v8_frame))) {
      const auto noted = read_at<v8_frame>(noted_, 0);
      const auto ahead = static_cast<int32_t>(noted.fp - frame.fp);
      if (ahead == 0 && noted.shared != 0) return {noted.shared, noted.stamp, true};
      if (ahead >= 0) break;
    }
    Identity identity = namer_.guess_identity(frame.header.function);
    identity.is_certain = is_still_;
    return identity;
  }

  Step step_builtin(const Frame& frame, Cursor& cursor, Backtrace& trace) {
    const std::optional<uint64_t> interpreted = name_interpreted(frame, cursor);
    // The interpreter itself shows only as the leaf, where the bytecode's handler says what takes the time.
    if (!interpreted || !cursor.after_call)
      trace.frames.push_back({cursor.registers[kPc] - (cursor.after_call ? 1 : 0), frame.sp});
    if (interpreted) return leave(frame, *interpreted, cursor, trace);
    if (!frame.identity || namer_.is_builtin(*frame.identity)) return leave(frame, cursor);
    return leave(frame, name_caller(frame, cursor), cursor, trace);
  }

  Step step_call(const Frame& frame, Cursor& cursor, Backtrace& trace) {
    const uint64_t pc = cursor.registers[kPc];
    if (frame.identity) {
      if (const std::optional<uint64_t> frame_id = namer_.name_call(*frame.identity, pc))
        return leave(frame, *frame_id, cursor, trace);
    }
    return step_other(frame, namer_.find_code(pc - 1), cursor, trace);
  }

  Step step_leaf(const Frame& frame, Cursor& cursor, Backtrace& trace) {
    const uint64_t pc = cursor.registers[kPc];
    const std::optional<Code> code = namer_.find_code(pc);
    if (!code || code->kind == Code::Kind::kRegExp || code->kind == Code::Kind::kOther)
      return step_other(frame, code, cursor, trace);
    if (frame.identity) {
      // Only the frame's own function shows that the frame is the leaf's.
      const Identity identity{frame.identity->shared, frame.identity->stamp, true};
      if (const std::optional<uint64_t> frame_id = namer_.name_instruction(identity, *code, pc))
        return leave(frame, *frame_id, cursor, trace);
    }
    const Identity callee = namer_.guess_identity(callee_in(cursor.registers));
    const uint64_t frame_id = namer_.name_instruction(callee, *code, pc).value_or(ManagedFrames::kUnnamed);
    if (!frame.has_slot(V8_HEADER_BELOW_FP)) return leave(frame, frame_id, cursor, trace);

    // The frame is the caller's, unless the code has been replaced since the sample.
    for (uint64_t at = frame.sp; at < frame.sp + 2 * kWordBytes; at += kWordBytes) {
      const uint64_t address =
          without_signature(kHasLinkRegister ? cursor.registers[kLink] : stack_->read_word(at).value_or(0));
      if (place_of(cursor, address - 1) == Place::kElsewhere) continue;
      trace.frames.push_back({frame_id, frame.sp, true});
      cursor.registers[kPc] = address;
      cursor.registers[kSp] = kHasLinkRegister ? frame.sp : at + kWordBytes;
      cursor.after_call = true;
      return Step::kMoved;
    }
    if (!frame.identity || namer_.is_builtin(*frame.identity)) return leave(frame, frame_id, cursor, trace);
    return leave(frame, name_interpreted(frame, cursor).value_or(name_caller(frame, cursor)), cursor, trace);
  }

  // Generated code that is not known to be that of the frame's function.
  Step step_other(const Frame& frame, const std::optional<Code>& code, Cursor& cursor, Backtrace& trace) {
    if (code && code->kind == Code::Kind::kRegExp) return leave(frame, namer_.name_regexp(), cursor, trace);
    if (!frame.identity || namer_.is_builtin(*frame.identity)) return Step::kNotMine;
    // The interpreter's entry may be a copy.
    const std::optional<uint64_t> interpreted = name_interpreted(frame, cursor);
    return leave(frame, interpreted ? *interpreted : namer_.name_function(*frame.identity), cursor, trace);
  }

  std::optional<uint64_t> name_interpreted(const Frame& frame, const Cursor& cursor) {
    if (!frame.identity || !frame.has_slot(kBytecodeOffsetBelowFp)) return std::nullopt;
    const Tagged bytecode = stack_->read_word(frame.fp - kBytecodeBelowFp).value_or(0);
    const Tagged saved = stack_->read_word(frame.fp - kBytecodeOffsetBelowFp).value_or(0);
    if (!is_object(bytecode) || !is_small_integer(saved)) return std::nullopt;
    // The interpreter saves its offset only when it calls out. Both count from the bytecode's tagged address.
    const int64_t first = layout_.bytecode.start - V8_OBJECT_TAG;
    const uint64_t current = cursor.registers[kBytecodeOffsetRegister] - first;
    const bool is_in_register = !cursor.after_call && cursor.registers[kBytecodeRegister] == bytecode &&
                                current < namer_.size_of(bytecode);
    const int64_t offset = is_in_register ? static_cast<int64_t>(current) : small_integer(saved) - first;
    return namer_.name_interpreted(*frame.identity, bytecode, offset);
  }

  // Names a function's frame when what it has called has none. The return address is near the top of the
  // stack, or in a register while arguments are moved.
  uint64_t name_caller(const Frame& frame, const Cursor& cursor) {
    const auto name = [&](uint64_t word) {
      const uint64_t address = without_signature(word);
      return place_of(cursor, address - 1) == Place::kGenerated ? namer_.name_call(*frame.identity, address)
                                                                : std::nullopt;
    };
    if (kHasLinkRegister && !cursor.after_call) {
      if (const std::optional<uint64_t> frame_id = name(cursor.registers[kLink])) return *frame_id;
    }
    const uint64_t end = std::min(frame.fp - V8_HEADER_BELOW_FP, frame.sp + kMaxPushedWords * kWordBytes);
    for (uint64_t at = frame.sp; at < end; at += kWordBytes) {
      if (const std::optional<uint64_t> frame_id = name(stack_->read_word(at).value_or(0))) return *frame_id;
    }
    for (size_t number = 0; number < kPc && !cursor.after_call; ++number) {
      if (const std::optional<uint64_t> frame_id = name(cursor.registers[number])) return *frame_id;
    }
    return namer_.name_function(*frame.identity);
  }

  static Step leave(const Frame& frame, Cursor& cursor) {
    cursor.registers[kPc] = without_signature(frame.header.return_address);
    cursor.registers[kFp] = frame.header.caller_fp;
    cursor.registers[kSp] = frame.fp + kCallerAboveFp;
    cursor.after_call = true;
    // On arm64 the frame by which C++ enters keeps its saved registers above that.
    cursor.sp_is_low = kHasLinkRegister;
    return Step::kMoved;
  }

  static Step leave(const Frame& frame, uint64_t frame_id, Cursor& cursor, Backtrace& trace) {
    trace.frames.push_back({frame_id, frame.sp, true});
    return leave(frame, cursor);
  }

  const ElfFile& elf_;
  const Layout layout_;
  FrameNamer namer_;
  Memory* stack_ = nullptr;
  Bytes noted_;  // the frames of the note that the walk has yet to pass
  bool is_still_ = false;
};

}  // namespace

Result<std::unique_ptr<Runtime>> attach(const RuntimeHost& host) {
  const Result<Layout> layout = read_layout(host.elf);
  if (!layout) return layout.error();
  return std::make_unique<V8Runtime>(host, *layout);
}

}  // namespace podprof::agent::v8
