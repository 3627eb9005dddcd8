#include "node-agent/runtimes/hotspot/hotspot.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/clock.h"
#include "common/reasons/capture.h"
#include "node-agent/elf/symbol_table.h"
#include "node-agent/runtimes/hotspot/frames.h"
#include "node-agent/runtimes/hotspot/heap_counters.h"
#include "node-agent/runtimes/hotspot/thread_names.h"
#include "node-agent/runtimes/hotspot/virtual_threads.h"

namespace podprof::agent::hotspot {
namespace {

class HotSpot final : public Runtime {
 public:
  explicit HotSpot(RuntimeHost host) : host_(std::move(host)) { read_once_started(); }

  void begin(const ThreadMoment& moment) override {
    if (moment.time > tried_at_) read_once_started();
    if (frames_) frames_->begin(moment);
    unread_.clear();
    tid_ = moment.inner_tid;
    time_ = moment.time;
  }

  Step step(Cursor& cursor, Backtrace& trace) override {
    if (frames_) return frames_->step(cursor, trace);
    const std::optional<CodeMap::Code> code =
        refusal_ ? std::nullopt : cursor.code->find_code(cursor.registers[kPc]);
    if (code && code->rules == nullptr) unread_.push_back(cursor.registers[kSp]);
    return Step::kNotMine;
  }

  void finish(Backtrace& trace) override {
    // The JVM had ended before its tables could be read.
    for (TracedFrame& frame : trace.frames) {
      if (std::ranges::binary_search(unread_, frame.sp)) frame = {ManagedFrames::kUnnamed, frame.sp, true};
    }
    const bool has_placeholder = std::ranges::any_of(trace.frames, [](const TracedFrame& frame) {
      return frame.is_managed && frame.address == ManagedFrames::kUnnamed;
    });
    if (trace.end == StackEnd::kRoot && has_placeholder && !(frames_ && frames_->has_named_method()))
      trace.end = StackEnd::kLanguageFramesMissing;
  }

  std::string_view thread_name() override {
    return thread_names_ ? thread_names_->find(tid_, frames_->java_thread(), time_) : std::string_view();
  }

  Result<std::vector<ParkedTask>> parked_tasks(const TaskSearch& search) override {
    read_once_started();
    return virtual_threads_ ? virtual_threads_->parked(search) : std::vector<ParkedTask>();
  }

  std::optional<HeapSigns> read_heap() override {
    read_once_started();
    return counters_ ? counters_->read() : std::nullopt;
  }

  // BPF does not know ZGC's references.
  runtime_process bpf_reader() override {
    if (!virtual_threads_ || layout_.objects.coloured_references) return {};
    const std::optional<hotspot_layout>& places = virtual_threads_->places();
    return places ? with_layout(READER_HOTSPOT, *places) : runtime_process{};
  }

  std::optional<Error> notice() override { return refusal_; }

 private:
  bool has_started() {
    if (!start_mark_) start_mark_ = VmTables(host_).find(kCallStubReturn);
    return start_mark_ && host_.memory.read_word(*start_mark_).value_or(0) != 0;
  }

  void read_once_started() {
    if (frames_ || refusal_) return;
    tried_at_ = monotonic_nanos();
    if (!has_started()) return;
    // The first reading may have begun before the tables were complete.
    Result<Layout> layout = read_layout(VmTables(host_), host_.memory);
    if (!layout) {
      // A process that ends in the middle of the reading is not a JVM of an unknown kind.
      if (has_started()) refusal_ = layout.error();
      return;
    }
    layout_ = *std::move(layout);
    frames_ = architecture_of(host_.elf).elf_machine == EM_AARCH64 ? arm64_frames(layout_, host_)
                                                                   : x86_64_frames(layout_, host_);
    thread_names_.emplace(layout_, host_.memory, objects_);
    virtual_threads_.emplace(layout_, host_, objects_, *frames_);
    counters_.emplace(layout_, host_.memory);
  }

  const RuntimeHost host_;
  std::optional<uint64_t> start_mark_;
  uint64_t tried_at_ = 0;
  std::optional<Error> refusal_;
  Layout layout_;
  Objects objects_{layout_, host_.memory};
  std::unique_ptr<Frames> frames_;
  std::optional<ThreadNames> thread_names_;
  std::optional<VirtualThreads> virtual_threads_;
  std::optional<HeapCounters> counters_;
  std::vector<uint64_t> unread_;  // the stack pointers of generated code that was met without the tables
  uint32_t tid_ = 0;
  uint64_t time_ = 0;
};

}  // namespace

Result<std::unique_ptr<Runtime>> attach(const RuntimeHost& host) {
  if (!find_export(host.elf, "gHotSpotVMStructs")) {
    return Error{
        .reason = reason::kRuntimeUnsupported,
        .message = fmt::format("{} is a JVM other than HotSpot, so its stacks are native only", host.path),
        .remedy = "run a build of OpenJDK with HotSpot, such as Temurin or Corretto"};
  }
  return std::unique_ptr<Runtime>(std::make_unique<HotSpot>(host));
}

// Compiled code allocates from its thread's buffer with no call at all. Whenever that does not do, the JVM
// tells the flight recorder, recording or not, of the new buffer or of the object that it placed elsewhere.
std::optional<size_argument> allocation_size(std::string_view symbol) {
  // A dot marks a part that the compiler split off.
  if (!symbol.starts_with("_ZN11AllocTracer") || symbol.find('.') != std::string_view::npos)
    return std::nullopt;
  // Before 8u262 the object's address is not among the arguments, and the sizes come earlier.
  if (symbol.find("HeapWord") == std::string_view::npos) return std::nullopt;
  if (symbol.find("send_allocation_in_new_tlab") != std::string_view::npos) return SIZE_OF_BUFFER_IN_THIRD;
  if (symbol.find("send_allocation_outside_tlab") != std::string_view::npos) return SIZE_IN_THIRD;
  return std::nullopt;
}

}  // namespace podprof::agent::hotspot
