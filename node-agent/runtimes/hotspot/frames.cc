#include "node-agent/runtimes/hotspot/frames.h"

#include <algorithm>

namespace podprof::agent::hotspot {
namespace {

using Kind = Blob::Kind;
using Step = FrameStepper::Step;

constexpr uint64_t kSearchedWords = 512;

}  // namespace

void Frames::begin(const ThreadMoment& moment) {
  stack_ = &moment.copied;
  chunks_ = moment.note;
  time_ = moment.time;
  java_thread_ = 0;
  searches_ = 0;
  came_from_java_ = false;
  has_named_method_ = false;
  recent_.forget_before(moment.time);
  methods_.begin();
  code_.begin(moment.time);
}

Step Frames::step(Cursor& cursor, Backtrace& trace) {
  Registers& registers = cursor.registers;
  if (!code_.contains(registers[kPc])) {
    came_from_java_ = false;
    return Step::kNotMine;
  }
  if (java_thread_ == 0) java_thread_ = registers[conventions_.thread];
  const auto [frame_id, caller] = take(cursor, trace);
  if (frame_id) trace.frames.push_back({*frame_id, registers[kSp], true});
  has_named_method_ |=
      came_from_java_ && frame_id.value_or(ManagedFrames::kUnnamed) != ManagedFrames::kUnnamed;
  // Only a frame that is being entered or left can be empty.
  if (!caller || caller->pc == 0 || (cursor.after_call && caller->sp <= registers[kSp])) return Step::kLost;
  registers[kPc] = caller->pc;
  registers[kSp] = caller->sp;
  registers[kFp] = caller->fp;
  cursor.after_call = true;
  cursor.sp_is_low = false;
  return Step::kMoved;
}

Frames::Taken Frames::take(const Cursor& cursor, Backtrace& trace) {
  const Frame frame{cursor.registers[kPc], cursor.registers[kSp], cursor.registers[kFp]};
  Blob* blob = code_.find(frame.pc);
  if (blob == nullptr)
    return {ManagedFrames::kUnnamed, search_caller(frame, cursor.after_call ? nullptr : &cursor.registers)};
  const bool callee_is_java =
      std::exchange(came_from_java_, blob->kind == Kind::kMethod || blob->kind == Kind::kInterpreter);
  if (blob->kind == Kind::kInterpreter)
    return cursor.after_call ? take_interpreted(frame, std::nullopt)
                             : take_interrupted_interpreter(cursor.registers);
  if (frame.pc == layout_.call_stub_return || blob->kind == Kind::kUpcall)
    return {code_.id_of_stub(*blob, frame.pc), linked_caller(frame.fp)};
  // A virtual thread that resumes gets its frames back a few at a time, by returning to a stub.
  if (blob->kind == Kind::kContinuationStubs && callee_is_java) return take_frozen(frame, trace);
  return cursor.after_call ? take_compiled(*blob, frame) : take_interrupted(*blob, cursor.registers);
}

// None if the code has replaced what the sample saw, as it is then unlikely to have a call at the same
// address.
std::optional<uint64_t> Frames::id_of_call(Blob& blob, uint64_t pc, uint64_t sp) {
  if (blob.kind != Kind::kMethod) return code_.id_of_stub(blob, pc);
  if (blob.is_deopt_handler(pc)) pc = word(sp + blob.original_pc_offset);
  return can_return_to(blob, pc) ? std::optional(code_.id_of_scope(blob, blob.scope_from(pc))) : std::nullopt;
}

Frames::Taken Frames::take_compiled(Blob& blob, const Frame& frame) {
  Taken taken{id_of_call(blob, frame.pc, frame.sp)};
  if (!taken.frame_id) return {ManagedFrames::kUnnamed, search_caller(frame, nullptr)};
  // At a place that the compiler noted, the JVM itself relies on the frame's size.
  if (blob.kind == Kind::kMethod && (blob.has_place_at(frame.pc) || blob.is_deopt_handler(frame.pc)))
    return {taken.frame_id, sized_caller(blob, frame.sp)};
  if (blob.frame_bytes != 0) taken.caller = first_sound({sized_caller(blob, frame.sp)});
  // On arm64, a call of a function in C may have pushed its return address.
  if (!taken.caller && blob.frame_bytes != 0 && architecture_.has_link_register)
    taken.caller = first_sound({sized_caller(blob, frame.sp + kLinkBytes)});
  if (!taken.caller) taken.caller = first_sound({linked_caller(frame.fp)});
  if (!taken.caller) taken.caller = search_caller(frame, nullptr);
  return taken;
}

Frames::Taken Frames::take_interrupted(Blob& blob, const Registers& registers) {
  const Frame frame{registers[kPc], registers[kSp], registers[kFp]};
  const Outlook outlook = look_ahead(frame.pc, blob.frame_complete);
  Taken taken{.caller = interrupted_caller(blob, registers, outlook)};
  if (!taken.caller) taken.caller = search_caller(frame, &registers);

  if (blob.kind != Kind::kMethod) {
    taken.frame_id = code_.id_of_stub(blob, frame.pc);
  } else if (taken.caller) {
    const bool has_no_frame =
        frame.pc < blob.frame_complete || (outlook.returns && outlook.growth >= -kWordBytes);
    taken.frame_id = code_.id_of_scope(blob, has_no_frame ? 0 : interrupted_scope(blob, frame.pc));
  } else {
    taken.frame_id = ManagedFrames::kUnnamed;
  }
  return taken;
}

// A place describes the instructions that lead up to it. The next place to be passed is, at the end of a
// loop, back inside the loop and not in the code that follows.
uint32_t Frames::interrupted_scope(const Blob& blob, uint64_t pc) {
  constexpr uint64_t kMaxBytes = 128;
  if (layout_.has_places_everywhere) return blob.scope_from(pc + 1);
  const std::string code = code_at(pc, std::min(blob.place_from(pc + 1) - pc, kMaxBytes));
  uint64_t at = pc;
  while (const std::optional<Jump> jump = decode_jump(from(code, at - pc), at)) {
    const auto [next, target, always] = *jump;
    if (target >= blob.code && target < blob.end && (always || blob.place_from(target) <= pc))
      return blob.scope_from(target);
    if (always) break;
    at = next;
  }
  return blob.scope_from(pc + 1);
}

uint64_t Frames::id_of_interpreted(uint64_t fp, std::optional<uint64_t> live_bytecode) {
  const std::shared_ptr<Methods::Method> method = methods_.find(word(fp - kMethodSlot), time_);
  if (!method) return ManagedFrames::kUnnamed;
  if (method->bytecode_size == 0) return methods_.id_of(*method, kEntryBci);
  for (const uint64_t bytecode : {live_bytecode.value_or(0), word(fp - conventions_.bytecode_slot)}) {
    if (const uint64_t bci = bytecode - method->bytecode; bci < method->bytecode_size)
      return methods_.id_of(*method, static_cast<int32_t>(bci));
  }
  return ManagedFrames::kUnnamed;
}

Frames::Taken Frames::take_interpreted(const Frame& frame, std::optional<uint64_t> live_bytecode) {
  const std::optional<Frame> caller = interpreted_caller(frame);
  return {caller ? id_of_interpreted(frame.fp, live_bytecode) : ManagedFrames::kUnnamed, caller};
}

Frames::Taken Frames::take_interrupted_interpreter(const Registers& registers) {
  if (const std::optional<Taken> taken = take_between_methods(registers)) return *taken;
  const Frame frame{registers[kPc], registers[kSp], registers[kFp]};
  const Taken taken = take_interpreted(frame, registers[conventions_.bytecode]);
  if (taken.caller && is_sound(*taken.caller)) return taken;
  return {ManagedFrames::kUnnamed, search_caller(frame, &registers)};
}

// In the heap, what would point into a frame holds its distance in words.
bool Frames::read_chunk(const hotspot_chunk& chunk, std::vector<uint64_t>& frame_ids) {
  const auto relative = [&](uint64_t base, uint64_t slot) { return base + word(slot) * kWordBytes; };
  uint64_t link = chunk.sp - kLinkBytes;
  for (uint64_t sp = chunk.sp; sp + kLinkBytes < chunk.end;) {
    const uint64_t pc = linked_caller(link).pc;
    Blob* blob = frame_ids.size() < kMaxFrames ? code_.find(pc) : nullptr;
    if (blob == nullptr) return false;
    if (blob->kind != Kind::kInterpreter) {
      const std::optional<uint64_t> frame_id = id_of_call(*blob, pc, sp);
      if (!frame_id || blob->frame_bytes == 0) return false;
      frame_ids.push_back(*frame_id);
      sp += blob->frame_bytes;
      link = sp - kLinkBytes;
      continue;
    }
    const uint64_t fp = relative(link, link);
    if (fp <= link || fp >= chunk.end) return false;
    frame_ids.push_back(id_of_interpreted(fp, std::nullopt));
    // The locals' slot is the one before the bytecode's, and they reach the end if this is the last frame.
    if (relative(fp, fp - conventions_.bytecode_slot + kWordBytes) + kWordBytes >= chunk.end) break;
    sp = relative(fp, fp - kCallersSpSlot);
    link = fp;
  }
  return true;
}

// Puts the frames that are still in the heap before the one that entered the virtual thread.
Frames::Taken Frames::take_frozen(const Frame& frame, Backtrace& trace) {
  std::vector<uint64_t> frame_ids;
  bool is_whole = !chunks_.empty();
  for (; is_whole && !chunks_.empty(); chunks_ = from(chunks_, sizeof(hotspot_chunk)))
    is_whole = read_chunk(read_at<hotspot_chunk>(chunks_, 0), frame_ids);
  for (const uint64_t frame_id : frame_ids) trace.frames.push_back({frame_id, frame.sp, true});
  for (uint64_t slot = 0; is_whole && !frame_ids.empty() && slot < kSearchedWords; slot += 2) {
    const Frame carrier = linked_caller((frame.sp & -kLinkBytes) + slot * kWordBytes);
    if (!code_.contains(carrier.pc) || !is_sound(carrier)) continue;
    return {host_.frame_table.id_of({.function = "jdk.internal.vm.Continuation.enterSpecial",
                                     .file = "jdk/internal/vm/Continuation.java"}),
            carrier};
  }
  return {host_.frame_table.id_of({.function = "[virtual thread's frames in the heap]"}), std::nullopt};
}

uint64_t Frames::id_of_entered(uint64_t method) {
  const std::shared_ptr<Methods::Method> found = methods_.find(method, time_);
  return found ? methods_.id_of(*found, kEntryBci) : ManagedFrames::kUnnamed;
}

Frames::Frame Frames::linked_caller(uint64_t fp) {
  return {word(fp + kWordBytes) & architecture_.address_mask, fp + kLinkBytes, word(fp)};
}

// Compiled code saves the frame pointer in the usual place, and then uses the register for anything.
Frames::Frame Frames::sized_caller(const Blob& blob, uint64_t sp) {
  return linked_caller(sp + blob.frame_bytes - kLinkBytes);
}

// The interpreter stretches its caller's frame to hold the locals, and notes where that frame really ended.
std::optional<Frames::Frame> Frames::interpreted_caller(const Frame& frame) {
  Frame caller = linked_caller(frame.fp);
  const uint64_t sp = word(frame.fp - kCallersSpSlot);
  if (frame.fp < frame.sp || caller.pc == 0) return std::nullopt;
  // A virtual thread's frames move, which leaves the note stale where nothing needs it.
  if (sp - caller.sp < kMaxFrameBytes) caller.sp = sp;
  return caller;
}

std::optional<Frames::Frame> Frames::first_sound(std::initializer_list<Frame> candidates) {
  for (const Frame& candidate : candidates) {
    if (is_sound(candidate)) return candidate;
  }
  return std::nullopt;
}

std::optional<Frames::Frame> Frames::caller_in_slot(const Frame& frame, uint64_t index) {
  const uint64_t slot = frame.sp + index * kWordBytes;
  const Frame saved = linked_caller(slot - kWordBytes);
  const Frame kept{saved.pc, saved.sp, frame.fp};
  if (!code_.contains(saved.pc)) return std::nullopt;
  return frame.fp == slot - kWordBytes ? first_sound({saved}) : first_sound({kept, saved});
}

std::optional<Frames::Frame> Frames::into_jvm(const Frame& caller) {
  return architecture_.follows_call(host_.elf, caller.pc - host_.bias) ? std::optional(caller) : std::nullopt;
}

// For code that does not say how large its frame is. `live` is given if it was interrupted.
std::optional<Frames::Frame> Frames::search_caller(const Frame& frame, const Registers* live) {
  constexpr uint64_t kPushedWords = 6;
  constexpr int kMaxSearchesInSample = 8;
  if (++searches_ > kMaxSearchesInSample) return std::nullopt;
  std::optional<Frame> caller = live != nullptr ? frameless_caller(*live) : std::nullopt;
  for (uint64_t i = 0; !caller && i < kPushedWords; ++i) caller = caller_in_slot(frame, i);
  if (!caller && frame.fp - frame.sp < kSearchedWords * kWordBytes) {
    caller = first_sound({linked_caller(frame.fp)});
    if (!caller) caller = into_jvm(linked_caller(frame.fp));
  }
  // An adapter on x86-64 lifts the return address off the stack.
  if (!caller && live != nullptr && !architecture_.has_link_register)
    caller = first_sound({{(*live)[kRax], frame.sp, frame.fp}});
  for (uint64_t i = kPushedWords; !caller && i < kSearchedWords; ++i) caller = caller_in_slot(frame, i);
  return caller;
}

// Stacks are littered with old return addresses, so a guess has to hold for a few frames.
bool Frames::is_sound(Frame frame) {
  constexpr int kFramesTried = 3;
  for (int i = 0; i < kFramesTried; ++i) {
    if (frame.pc == layout_.call_stub_return)
      return frame.fp >= frame.sp && into_jvm(linked_caller(frame.fp));
    const Blob* blob = code_.find(frame.pc);
    if (blob == nullptr) return i > 0 && code_.contains(frame.pc);
    if (blob->kind == Kind::kContinuationStubs || blob->kind == Kind::kUpcall) return true;
    if (blob->kind == Kind::kInterpreter) {
      const std::optional<Frame> caller = interpreted_caller(frame);
      if (!caller) return false;
      frame = *caller;
    } else if (!can_return_to(*blob, frame.pc)) {
      return false;
    } else if (blob->frame_bytes == 0) {
      return true;
    } else {
      frame = sized_caller(*blob, frame.sp);
    }
  }
  return code_.contains(frame.pc);
}

bool Frames::can_return_to(const Blob& blob, uint64_t pc) {
  return blob.has_place_at(pc) || blob.is_deopt_handler(pc) || follows_call(pc) ||
         (blob.kind == Kind::kMethod && blob.places.empty());
}

bool Frames::is_in_method_entry(uint64_t pc) {
  if (!method_entries_) read_method_entries();
  return std::ranges::any_of(
      *method_entries_, [&](const MethodEntry& entry) { return pc >= entry.start && pc < entry.linked; });
}

// The interpreter is a run of codelets, each with a header.
void Frames::read_method_entries() {
  Memory& memory = host_.memory;
  const uint64_t queue = memory.read_word(layout_.interpreter_queue).value_or(0);
  const uint64_t start = memory.read_word(queue + layout_.queue.buffer).value_or(0);
  const std::string code =
      memory.read_bytes(start, memory.read<uint32_t>(queue + layout_.queue.end).value_or(0));
  method_entries_.emplace();
  for (uint64_t at = 0; at < code.size();) {
    const Bytes codelet = slice(code, at, read_at<uint32_t>(code, at + layout_.queue.codelet_size));
    if (codelet.size() < kLinkBytes) break;
    const auto description = read_at<uint64_t>(codelet, layout_.queue.codelet_description);
    if (constant_text(host_, description).starts_with("method entry point"))
      method_entries_->push_back({start + at, start + at + unlinked_bytes(codelet)});
    at += codelet.size();
  }
}

}  // namespace podprof::agent::hotspot
