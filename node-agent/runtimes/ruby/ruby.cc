#include "node-agent/runtimes/ruby/ruby.h"

#include <fmt/core.h>

#include "node-agent/elf/symbol_table.h"
#include "node-agent/runtimes/generated_frame.h"
#include "node-agent/runtimes/interpreted_stack.h"
#include "node-agent/runtimes/ruby/frame_names.h"
#include "node-agent/runtimes/ruby/internals.h"

namespace podprof::agent::ruby {
namespace {

// YJIT's calls use Ruby's own stack. On the native one it keeps only saved registers.
constexpr uint64_t kMaxJitFrameBytes = 256;

class Ruby final : public Runtime {
 public:
  Ruby(const RuntimeHost& host, const Layout& layout, const ContextVariable& context,
       const FunctionCode& entry)
      : memory_(host.memory),
        bias_(host.bias),
        uses_musl_(dynamic_symbols(host.elf).names.find("libc.musl") != Bytes::npos),
        context_(context),
        layout_{.frame_bytes = layout.frame_bytes,
                .iseq_body = layout.iseq_body,
                .body_location = layout.body_location},
        entry_(entry),
        loop_(find_loop(host.elf, entry)),
        names_(host, layout) {}

  // A block that C code calls takes several C frames.
  [[nodiscard]] size_t max_frames() const override { return 4 * kMaxFrames; }

  void begin(const ThreadMoment& moment) override {
    const auto id_of = [&](const interpreted_frame& frame) { return names_.id_of(frame); };
    names_.begin(moment.time);
    stack_ = &moment.copied;
    if (!moment.is_still || !locate_context()) {
      frames_.read(moment.note, id_of);
      return;
    }
    ruby_walk walk{.layout = layout_};
    ruby_begin(stack_, &walk, read_thread_local(layout_.context, moment.thread_pointer, *stack_));
    frames_.read([&] { return ruby_next_frame(stack_, &walk); }, walk.found, id_of);
  }

  // Generated code gets no frame, so that a method looks the same however it is run.
  Step step(Cursor& cursor, Backtrace& /*trace*/) override {
    return is_in_generated_code(cursor) && leave_called_code(cursor, *stack_, kMaxJitFrameBytes)
               ? Step::kMoved
               : Step::kNotMine;
  }

  void finish(Backtrace& trace) override {
    std::erase_if(trace.frames, [&](const TracedFrame& frame) { return loop_.holds(frame.address - bias_); });
    frames_.weave([&](uint64_t address) { return entry_.holds(address - bias_); }, trace);
  }

  runtime_process bpf_reader() override {
    return locate_context() ? with_layout(READER_RUBY, layout_) : runtime_process{};
  }

 private:
  // Fails until the loader has relocated the library.
  bool locate_context() {
    if (is_located_) return true;
    const std::optional<thread_local_place> place =
        locate_thread_local(context_.variable, bias_, uses_musl_, memory_);
    if (!place) return false;
    layout_.context = *place;
    layout_.context.offset += context_.offset;
    return is_located_ = true;
  }

  Memory& memory_;
  const uint64_t bias_;
  const bool uses_musl_;
  const ContextVariable context_;
  bool is_located_ = false;
  ruby_layout layout_;
  const FunctionCode entry_;
  const FunctionCode loop_;
  FrameNames names_;
  Memory* stack_ = nullptr;
  InterpretedStack frames_;
};

}  // namespace

Result<std::unique_ptr<Runtime>> attach(const RuntimeHost& host) {
  PODPROF_ASSIGN(const Layout layout, layout_of(host.elf));
  const std::optional<ContextVariable> context = find_context_variable(host.elf);
  const FunctionCode entry = find_loop_entry(host.elf);
  if (!context || entry.size() == 0) {
    return unsupported_runtime(
        "Ruby", fmt::format("{}.{} as this compiler built it", layout.version / 10, layout.version % 10),
        "3.1 to 4.0 from an optimised build");
  }
  return std::unique_ptr<Runtime>(std::make_unique<Ruby>(host, layout, *context, entry));
}

}  // namespace podprof::agent::ruby
