#include "node-agent/capture/stack_reader.h"

#include <sys/uio.h>

#include <algorithm>

namespace podprof::agent {
namespace {

// A stack that could not be followed may go on further the next time.
constexpr uint64_t kMarginAboveRoot = 512;
constexpr uint64_t kMarginAboveFailure = 16384;

class LiveStack final : public StackMemory {
 public:
  explicit LiveStack(pid_t tid) : tid_(tid) {}

  std::optional<uint64_t> read_word(uint64_t address) override {
    if (const std::optional<uint64_t> word = read_.read_word(address)) return word;
    std::array<char, STACK_PAGE_BYTES> page;
    const uint64_t start = address / page.size() * page.size();
    const iovec local{page.data(), page.size()};
    const iovec remote{reinterpret_cast<void*>(start), page.size()};
    if (process_vm_readv(tid_, &local, 1, &remote, 1, 0) != STACK_PAGE_BYTES) return std::nullopt;
    read_.add(start, {page.data(), page.size()});
    return read_.read_word(address);
  }

 private:
  pid_t tid_;
  CopiedStack read_;
};

}  // namespace

StackReader::Pages& StackReader::pages_of(uint64_t stream, uint64_t time) {
  Pages& pages = pages_[stream];
  if (std::exchange(pages.time, time) != time) pages.memory.clear();
  return pages;
}

void StackReader::add_page(const stack_page& page, Bytes bytes) {
  pages_of(page.stream, page.time).memory.add(page.address, bytes);
}

const Stack& StackReader::read(const sample_record& sample) {
  processes_.advance_to(sample.time);
  const go_context& go = sample.go;
  walk(sample, processes_.target(sample.who.pid, sample.who.tid),
       {go.stack_low, go.stack_high, go.parked_pc, go.parked_sp, go.system_sp},
       pages_of(sample.stream, sample.time).memory);
  if (sample.hintable_top != 0) hint_at_top(sample);
  return stack_;
}

const Stack& StackReader::read_still(const sample_record& thread) {
  Process& process = processes_.target(thread.who.pid, thread.who.tid);
  LiveStack memory(static_cast<pid_t>(thread.who.tid));
  const GoThreads* go = process.go_threads();
  return walk(thread, process, go != nullptr ? read_goroutine(*go, thread.detail, memory) : Goroutine{},
              memory);
}

void StackReader::add_frame(const std::shared_ptr<CodeSource>& source, uint64_t address) {
  stack_.frames.push_back({source.get(), address});
  if (std::ranges::find(stack_.sources, source) == stack_.sources.end()) stack_.sources.push_back(source);
}

const Stack& StackReader::walk(const sample_record& sample, Process& process, const Goroutine& goroutine,
                               StackMemory& memory) {
  const identity& who = sample.who;
  stack_.thread = {who.target,         who.inner_pid,
                   who.inner_tid,      std::string(who.comm, strnlen(who.comm, COMM_BYTES)),
                   process.executable, process.go_threads() != nullptr};
  stack_.frames.clear();
  stack_.sources.clear();
  const bool leaf_is_exact = sample.kind == RECORD_CPU_SAMPLE;
  for (uint32_t i = 0; i < std::min<uint32_t>(sample.kernel_frames, MAX_KERNEL_FRAMES); ++i) {
    add_frame(kernel_, sample.kernel_stack[i] - (i == 0 && leaf_is_exact ? 0 : 1));
  }

  Registers registers;
  std::ranges::copy(sample.registers, registers.begin());
  trace_.addresses.clear();
  trace_.end = StackEnd::kRoot;
  // In the middle of exec the registers are those of a program that is gone.
  const bool has_user_side = registers[kPc] != 0 && (!process.in_exec || sample.kernel_frames == 0);
  if (has_user_side) unwind(registers, goroutine, memory, process.space, trace_);
  stack_.whole = trace_.end == StackEnd::kRoot && (has_user_side || sample.kernel_frames > 0);

  for (const uint64_t address : trace_.addresses) {
    const CodeMapping* mapping = process.space.find(address);
    if (mapping == nullptr) {
      stack_.frames.emplace_back();
    } else if (!mapping->binary) {
      if (!process.generated_code)
        process.generated_code = std::make_shared<GeneratedCode>(process.root, who.inner_pid);
      add_frame(process.generated_code, address);
    } else if (!stack_.frames.empty() && stack_.frames.back().source == mapping->binary.get()) {
      stack_.frames.push_back({mapping->binary.get(), mapping->file_address(address)});
    } else {
      add_frame(mapping->binary, mapping->file_address(address));
    }
  }
  return stack_;
}

// BPF cannot see where a fiber's stack ends, or where thread-local storage begins, and copies too much until
// told.
void StackReader::hint_at_top(const sample_record& sample) const {
  const uint64_t sp = sample.registers[kSp];
  const stack_hint_key key{.page = sp / STACK_PAGE_BYTES, .pid = sample.who.pid};
  if (sample.hinted != 0) {
    if (trace_.end == StackEnd::kMemoryMissing) programs_.stack_hints.erase(key);
    return;
  }
  const uint64_t top =
      trace_.last_sp + (trace_.end == StackEnd::kRoot ? kMarginAboveRoot : kMarginAboveFailure);
  const bool end_is_known = trace_.end == StackEnd::kRoot || trace_.end == StackEnd::kCodeUnknown;
  if (end_is_known && trace_.last_sp >= sp && top + 2 * STACK_PAGE_BYTES < sample.hintable_top)
    programs_.stack_hints.put(key, top);
}

}  // namespace podprof::agent
