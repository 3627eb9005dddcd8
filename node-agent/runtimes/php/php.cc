#include "node-agent/runtimes/php/php.h"

#include "node-agent/runtimes/function_code.h"
#include "node-agent/runtimes/generated_frame.h"
#include "node-agent/runtimes/interpreted_stack.h"
#include "node-agent/runtimes/php/function_names.h"
#include "node-agent/runtimes/php/layout.h"

namespace podprof::agent::php {
namespace {

// What the JIT adds to the loop's frame, and the frame of a compiled regular expression.
constexpr uint64_t kMaxJitBytes = 64;
constexpr uint64_t kMaxCalledFrameBytes = 1024;
// A regular expression is called by PCRE, which PHP's own C calls. PCRE's frame holds a pointer to the
// expression's code, which a stale return address can seem to lead to.
constexpr int kLeastCallingFrames = 2;

// An address past the function's prologue.
uint64_t first_call_in(const FunctionCode& function) {
  for (const FunctionCode::Reference& each : function.references()) {
    if (each.kind == FunctionCode::Reference::Kind::kCall) return each.from;
  }
  return 0;
}

class Php final : public Runtime {
 public:
  Php(const RuntimeHost& host, const php_layout& layout)
      : layout_(layout),
        bias_(host.bias),
        names_(host, layout),
        loop_(FunctionCode::exported(host.elf, "execute_ex")),
        within_loop_(first_call_in(loop_) + host.bias) {}

  [[nodiscard]] size_t max_frames() const override { return 4 * kMaxFrames; }

  void begin(const ThreadMoment& moment) override {
    stack_ = &moment.copied;
    is_still_ = moment.is_still;
    if (!is_still_)
      frames_.read(moment.note, [&](const interpreted_frame& frame) { return names_.id_of(frame, *stack_); });
  }

  // Generated code gets no frame, so that a function looks the same however it is run.
  Step step(Cursor& cursor, Backtrace& /*trace*/) override {
    if (!is_in_generated_code(cursor)) return Step::kNotMine;
    const bool has_moved =
        enter_loop(cursor) || leave_called_code(cursor, *stack_, kMaxCalledFrameBytes, kLeastCallingFrames);
    return has_moved ? Step::kMoved : Step::kNotMine;
  }

  void finish(Backtrace& trace) override {
    const auto is_loop = [&](uint64_t address) { return loop_.holds(address - bias_); };
    if (is_still_) {
      // The frames are the process's, so they are not for the threads of libraries.
      php_walk walk{.layout = layout_};
      if (std::ranges::any_of(trace.frames, is_loop, &TracedFrame::address)) php_begin(stack_, &walk, 0);
      frames_.read([&] { return php_next_frame(stack_, &walk); }, walk.found,
                   [&](const interpreted_frame& frame) { return names_.id_of(frame, *stack_); });
    }
    frames_.weave(is_loop, trace);
  }

  runtime_process bpf_reader() override { return with_layout(READER_PHP, layout_); }

 private:
  // The loop jumps to the JIT's code, which goes on in the loop's frame.
  bool enter_loop(Cursor& cursor) const {
    Cursor loop = cursor;
    loop.registers[kPc] = within_loop_;
    loop.after_call = false;
    for (uint64_t added = 0; added <= kMaxJitBytes; added += kWordBytes) {
      loop.registers[kSp] = cursor.registers[kSp] + added;
      if (loop.registers[kSp] % (2 * kWordBytes) != 0 || !leads_to_callers(loop, *stack_)) continue;
      cursor = loop;
      return true;
    }
    return false;
  }

  const php_layout layout_;
  const uint64_t bias_;
  FunctionNames names_;
  const FunctionCode loop_;
  const uint64_t within_loop_;
  Memory* stack_ = nullptr;
  bool is_still_ = false;
  InterpretedStack frames_;
};

}  // namespace

Result<std::unique_ptr<Runtime>> attach(const RuntimeHost& host) {
  PODPROF_ASSIGN(const php_layout layout, layout_of(host.elf, host.bias));
  return std::unique_ptr<Runtime>(std::make_unique<Php>(host, layout));
}

}  // namespace podprof::agent::php
