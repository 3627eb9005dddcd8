#include "node-agent/recording/stack_reader.h"

#include <algorithm>

#include "common/reasons/capture.h"
#include "node-agent/recording/linked_callers.h"
#include "node-agent/recording/titles.h"

namespace podprof::agent {
namespace {

// A stack that could not be followed may go on further the next time.
constexpr uint64_t kMarginAboveRoot = 512;
constexpr uint64_t kMarginAboveFailure = 16384;

// A sample of arm64 does not have x0.
#ifdef __x86_64__
uint64_t call_argument_of(const sample_record& sample) { return sample.registers[kRdi]; }
#else
uint64_t call_argument_of(const sample_record& /*sample*/) { return 0; }
#endif

ThreadMoment moment_of(const sample_record& sample, Memory& copied) {
  return {.copied = copied,
          .thread_pointer = sample.thread_pointer,
          .inner_tid = sample.who.inner_tid,
          .time = sample.time};
}

void label_with_telemetry(const sample_record& sample, Telemetry& telemetry, const ThreadMoment& moment,
                          ThreadLabels& labels) {
  labels.service = telemetry.service(static_cast<pid_t>(sample.who.tid), sample.time);
  const std::optional<thread_local_place> place =
      moment.is_still ? telemetry.locate_thread_context(moment.copied) : std::nullopt;
  labels.span =
      span_of(place ? read_thread_context(*place, sample.thread_pointer, moment.copied) : sample.span);
}

const char* why_cut(const Backtrace& trace, const AddressSpace& space) {
  switch (trace.end) {
    case StackEnd::kRoot:
      return nullptr;
    case StackEnd::kTooDeep:
      return reason::kStackTooDeep;
    case StackEnd::kMemoryMissing:
      return reason::kStackNotCopied;
    case StackEnd::kLanguageFramesMissing:
      return reason::kLanguageFramesMissing;
    case StackEnd::kCodeUnknown:
      break;
  }
  const CodeMapping* last = trace.frames.empty() ? nullptr : space.find(trace.frames.back().address);
  const bool is_unread = last != nullptr && last->binary && last->binary->elf().segments().empty();
  return is_unread || space.mappings().empty() ? reason::kCodeNotRead : reason::kNoUnwindData;
}

}  // namespace

StackReader::Pages& StackReader::pages_of(uint64_t stream, uint64_t time) {
  Pages& pages = pages_[stream];
  if (std::exchange(pages.time, time) != time) {
    pages.memory.clear();
    pages.note.clear();
  }
  return pages;
}

void StackReader::add_page(const stack_page& page, Bytes bytes) {
  pages_of(page.stream, page.time).memory.add(page.address, bytes);
}

void StackReader::add_note(const stack_page& header, Bytes bytes) {
  pages_of(header.stream, header.time).note = bytes;
}

Process& StackReader::process_of(const sample_record& sample) {
  const auto pid = static_cast<pid_t>(sample.who.pid);
  Process& process = processes_.target(pid, static_cast<pid_t>(sample.who.tid));
  process.target = sample.who.target;
  if (process.runtime || process.telemetry.has_thread_context()) managed_.insert(pid);
  if (!std::exchange(process.has_new_binaries, false)) return process;
  const std::string tenant = tenant_of_(process.target);
  for (const CodeMapping& mapping : process.space.mappings()) {
    if (!mapping.binary) continue;
    binaries_.share(*mapping.binary, tenant);
    mapping.binary->names();
  }
  return process;
}

const Stack& StackReader::read(const sample_record& sample) {
  processes_.advance_to(sample.time);
  return read(sample, process_of(sample), pages_of(sample.stream, sample.time));
}

const Stack& StackReader::read(const sample_record& sample, Process& process, Pages& pages) {
  const go_context& go = sample.go;
  ThreadMoment moment = moment_of(sample, pages.memory);
  moment.note = pages.note;
  walk(sample, process,
       {go.stack_low, go.stack_high, go.parked_pc, go.parked_sp, go.parked_link, go.system_sp}, moment);
  if (sample.hintable_top != 0) hint_at_top(sample);
  return stack_;
}

const Stack& StackReader::read(const sample_record& sample, Bytes stack,
                               std::span<const uint64_t> linked_callers) {
  CopiedMemory& copied = pages_of(sample.stream, sample.time).memory;
  copied.clear();
  copied.add(sample.registers[kSp], stack);
  linked_callers_ = linked_callers;
  read(sample);
  linked_callers_ = {};
  return stack_;
}

const Stack& StackReader::read_still(const sample_record& thread) {
  Process& process = process_of(thread);
  StillMemory memory(static_cast<pid_t>(thread.who.tid));
  ThreadMoment moment = moment_of(thread, memory);
  moment.is_still = true;
  const GoThreads* go = process.go_threads();
  return walk(thread, process,
              go != nullptr
                  ? read_goroutine(*go, thread.thread_pointer, thread.registers[REGISTER_GOROUTINE], memory)
                  : Goroutine{},
              moment);
}

const Stack& StackReader::read_kernel(const sample_record& sample) {
  stack_ = {};
  add_kernel_frames(sample);
  return stack_;
}

void StackReader::add_kernel_frames(const sample_record& sample) {
  const bool leaf_is_exact = sample.kind == RECORD_CPU_SAMPLE;
  for (uint32_t i = 0; i < std::min<uint32_t>(sample.kernel_frames, MAX_KERNEL_FRAMES); ++i) {
    add_frame(*kernel_, sample.kernel_stack[i] - (i == 0 && leaf_is_exact ? 0 : 1));
  }
}

void StackReader::add_frame(CodeSource& source, uint64_t address) {
  const bool is_held = (!stack_.frames.empty() && stack_.frames.back().source == &source) ||
                       std::ranges::count(stack_.sources, &source, &std::shared_ptr<CodeSource>::get) > 0;
  if (!is_held) stack_.sources.push_back(source.shared_from_this());
  stack_.frames.push_back({&source, address});
}

const Stack& StackReader::walk(const sample_record& sample, Process& process, const Goroutine& goroutine,
                               const ThreadMoment& moment) {
  stack_.thread = labels_of(sample.who);
  stack_.thread.executable = process.name();
  stack_.thread.runtime = process.runtime_name();
  stack_.frames.clear();
  stack_.sources.clear();
  stack_.call_argument = call_argument_of(sample);
  add_kernel_frames(sample);

  trace_.frames.clear();
  stack_.cut_by = nullptr;
  if (sample.user_side == USER_SIDE_PRESENT) {
    walk_user_stack(sample, process, goroutine, moment);
  } else if (sample.user_side == USER_SIDE_IN_EXEC || sample.user_side == USER_SIDE_EXITED) {
    stack_.frames.push_back(
        Frame::of(sample.user_side == USER_SIDE_IN_EXEC ? Placeholder::kExec : Placeholder::kExit));
  } else if (sample.user_side == USER_SIDE_UNREADABLE || sample.kernel_frames == 0) {
    stack_.cut_by = reason::kNoUserStack;
  }
  return stack_;
}

void StackReader::walk_user_stack(const sample_record& sample, Process& process, const Goroutine& goroutine,
                                  const ThreadMoment& moment) {
  label_with_telemetry(sample, process.telemetry, moment, stack_.thread);
  if (sample.arguments_end != 0)
    stack_.thread.title = read_title(moment.copied, sample.arguments_start, sample.arguments_end);
  Registers registers;
  std::ranges::copy(sample.registers, registers.begin());
  Runtime* runtime = process.runtime ? process.runtime->get() : nullptr;
  if (runtime != nullptr) runtime->begin(moment);
  unwind({registers, goroutine, sample.stack_top}, moment.copied, process.space, trace_, runtime);
  if (!linked_callers_.empty() && process.go_threads() != nullptr)
    add_linked_callers(linked_callers_, registers[kFp], moment.copied, process.space, trace_);
  if (runtime != nullptr) {
    runtime->finish(trace_);
    if (const std::string_view name = runtime->thread_name(); !name.empty()) stack_.thread.thread_name = name;
  }
  stack_.cut_by = trace_.frames.empty() ? reason::kNoUserStack : why_cut(trace_, process.space);
  add_user_frames(process, static_cast<pid_t>(sample.who.inner_pid));
}

void StackReader::add_user_frames(Process& process, pid_t inner_pid) {
  for (const auto& [address, sp, is_managed] : trace_.frames) {
    const CodeMapping* mapping = is_managed ? nullptr : process.space.find(address);
    if (is_managed) {
      add_frame(*process.runtime->frame_table(), address);
    } else if (address == TracedFrame::kRecursionMark) {
      stack_.frames.push_back(Frame::of(Placeholder::kRecursion));
    } else if (mapping == nullptr) {
      stack_.frames.push_back(Frame::of(Placeholder::kUnknown));
    } else if (!mapping->binary) {
      if (!process.generated_code)
        binaries_.hold(process.generated_code = std::make_shared<GeneratedCode>(process.root, inner_pid));
      add_frame(*process.generated_code->names(), address);
    } else {
      add_frame(*mapping->binary->names(), mapping->file_address(address));
    }
  }
}

// BPF cannot see where a fiber's stack ends, or where thread-local storage begins, and copies too much until
// told.
void StackReader::hint_at_top(const sample_record& sample) const {
  const uint64_t sp = sample.registers[kSp];
  const stack_hint_key key{.page = sp / STACK_PAGE_BYTES, .pid = sample.who.pid};
  if (sample.hinted != 0) {
    if (trace_.end == StackEnd::kMemoryMissing) programs_->stack_hints.erase(key);
    return;
  }
  const uint64_t top =
      trace_.last_sp + (trace_.end == StackEnd::kRoot ? kMarginAboveRoot : kMarginAboveFailure);
  const bool end_is_known = trace_.end == StackEnd::kRoot || trace_.end == StackEnd::kCodeUnknown;
  if (end_is_known && trace_.last_sp >= sp && top + 2 * STACK_PAGE_BYTES < sample.hintable_top)
    programs_->stack_hints.put(key, top);
}

}  // namespace podprof::agent
