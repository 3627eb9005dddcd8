#include "node-agent/runtimes/cpython/cpython.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/reasons/capture.h"
#include "node-agent/runtimes/cpython/asyncio_tasks.h"
#include "node-agent/runtimes/cpython/code_names.h"
#include "node-agent/runtimes/cpython/frames.h"
#include "node-agent/runtimes/cpython/generated_code.h"
#include "node-agent/runtimes/cpython/interpreter_loop.h"
#include "node-agent/runtimes/cpython/weave.h"

namespace podprof::agent::cpython {
namespace {

class CPython final : public Runtime {
 public:
  CPython(const RuntimeHost& host, const Build& build)
      : memory_(host.memory), build_(build), names_(host, build), loop_(host.elf, host.bias) {}

  // Before 3.11 each Python call takes several C frames.
  [[nodiscard]] size_t max_frames() const override { return 4 * kMaxFrames; }

  void begin(const ThreadMoment& moment) override {
    entries_.resize(moment.note.size() / sizeof(cpython_entry));
    moment.note.copy(reinterpret_cast<char*>(entries_.data()), entries_.size() * sizeof(cpython_entry));
    if (moment.is_still) entries_ = read_frames(build_.layout, moment.thread_pointer, moment.copied);
    stack_ = &moment.copied;
    frames_.clear();
    hosts_.clear();
    states_ = 0;
    size_t hosted = 0;
    for (const cpython_entry& entry : entries_) {
      if (entry.code == 0 && entry.detail == CPYTHON_STATE) {
        ++states_;
        hosted = frames_.size();
      } else if (entry.code == 0) {
        hosts_.push_back(entry.detail);
        while (hosted < frames_.size()) frames_[hosted++].host = entry.detail;
      } else if (const std::optional<uint64_t> frame_id = names_.id_of(entry, moment.copied)) {
        frames_.push_back({.frame_id = *frame_id, .state = states_});
      }
    }
    std::ranges::sort(hosts_);
  }

  // Its generated code gets no frame, so that a function looks the same however it is run. On arm64 that
  // code keeps the frame pointer, and needs no help.
  Step step(Cursor& cursor, Backtrace& trace) override {
    if (build_.minor_version < 12 || host_architecture().has_link_register) return Step::kNotMine;
    const std::optional<CodeMap::Code> code = cursor.code->find_code(cursor.registers[kPc]);
    if (!code || code->rules != nullptr) return Step::kNotMine;
    const bool called_loop = !trace.frames.empty() && loop_.holds(trace.frames.back().address);
    const bool moved =
        called_loop ? leave_perf_trampoline(cursor, *stack_) : leave_jit_code(cursor, *stack_, loop_, hosts_);
    return moved ? Step::kMoved : Step::kNotMine;
  }

  void finish(Backtrace& trace) override {
    const bool is_whole = trace.end == StackEnd::kRoot;
    loops_.clear();
    for (const TracedFrame& frame : trace.frames) {
      if (loop_.holds(frame.address)) loops_.push_back(frame.sp);
      if (frame.is_recursion_mark()) loops_.push_back(0);
    }
    if (frames_name_their_hosts() && states_ > 0) order_states(frames_, trace);
    if (!frames_name_their_hosts()) {
      if (is_whole) drop_others_states();
      assign_hosts_in_order(frames_, loops_, is_whole);
    }
    const bool lacks_frames = mark_loops_without_frames(trace);
    weave(frames_, trace);
    if (is_whole && lacks_frames) trace.end = StackEnd::kLanguageFramesMissing;
    if (is_whole && is_cut()) trace.end = StackEnd::kTooDeep;
  }

  Result<std::vector<ParkedTask>> parked_tasks(const TaskSearch& search) override {
    if (build_.minor_version < 14) {
      return Error{reason::kTasksNotRead,
                   fmt::format("asyncio's tasks are read from CPython 3.14 on, and this is 3.{}",
                               build_.minor_version),
                   "off-cpu shows what its threads wait for"};
    }
    if (!tasks_) tasks_.emplace(memory_, build_, names_);
    return tasks_->parked(search);
  }

  runtime_process bpf_reader() override { return with_layout(READER_CPYTHON, build_.layout); }

 private:
  [[nodiscard]] bool frames_name_their_hosts() const { return build_.minor_version >= 11; }

  // A subinterpreter's state bears the id of the thread that made it, whichever runs it. The newest is first.
  void drop_others_states() {
    if (std::ranges::count(loops_, 0U) > 0) return;
    for (uint32_t state = 1; state < states_ && frames_.size() > loops_.size(); ++state)
      std::erase_if(frames_, [&](const PythonFrame& frame) { return frame.state == state; });
  }

  // Puts a placeholder for each call of the loop whose frames were not read: the sample came before BPF was
  // told of the process, or the thread's state was not to be found. Returns whether there was one.
  bool mark_loops_without_frames(Backtrace& trace) {
    if (!frames_name_their_hosts()) {
      for (const PythonFrame& frame : frames_) hosts_.push_back(frame.host);
      std::ranges::sort(hosts_);
    }
    // In a cut stack, frames that were read may have lost their place.
    if (!frames_.empty() && (trace.end != StackEnd::kRoot || is_cut())) return false;
    // The innermost call may not yet have entered its frame, or have just left it.
    bool may_be_empty = !frames_.empty() && (states_ == 0 || frames_name_their_hosts());
    bool found = false;
    for (size_t i = 0; i < trace.frames.size(); ++i) {
      TracedFrame& frame = trace.frames[i];
      if (!loop_.holds(frame.address)) continue;
      const auto host = std::ranges::lower_bound(hosts_, frame.sp);
      // Where a recursion was left out, it is not known where the frame ends.
      const bool is_host =
          host != hosts_.end() && (i + 1 == trace.frames.size() || trace.frames[i + 1].is_recursion_mark() ||
                                   *host < trace.frames[i + 1].sp);
      if (std::exchange(may_be_empty, false) || is_host) continue;
      frame = {ManagedFrames::kUnnamed, frame.sp, true};
      found = true;
    }
    return found;
  }

  // A generator is unlinked from its caller a moment before it stops being the current frame.
  [[nodiscard]] bool is_cut() const {
    if (entries_.empty()) return false;
    return entries_.back().code == 0 ? entries_.back().detail == CPYTHON_CUT : frames_name_their_hosts();
  }

  Memory& memory_;
  const Build build_;
  CodeNames names_;
  InterpreterLoop loop_;
  std::optional<AsyncioTasks> tasks_;
  Memory* stack_ = nullptr;
  std::vector<cpython_entry> entries_;
  uint32_t states_ = 0;          // 0 in a process with one interpreter
  std::vector<uint64_t> hosts_;  // ascending
  std::vector<PythonFrame> frames_;
  std::vector<uint64_t> loops_;
};

}  // namespace

Result<std::unique_ptr<Runtime>> attach(const RuntimeHost& host) {
  PODPROF_ASSIGN(const Build build, build_of(host.elf, host.bias));
  return std::unique_ptr<Runtime>(std::make_unique<CPython>(host, build));
}

}  // namespace podprof::agent::cpython
