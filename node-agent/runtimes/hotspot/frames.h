#pragma once

#include "bpf/hotspot_layout.h"
#include "node-agent/runtimes/hotspot/code_cache.h"
#include "node-agent/runtimes/recent_memory.h"

namespace podprof::agent::hotspot {

// Steps through the frames of generated code. Frames that are complete look the same on every processor. A
// subclass for each knows the code that was interrupted while it made or left one.
class Frames {
 public:
  Frames(const Frames&) = delete;
  Frames& operator=(const Frames&) = delete;
  virtual ~Frames() = default;

  void begin(const ThreadMoment& moment);
  FrameStepper::Step step(Cursor& cursor, Backtrace& trace);
  // Appends the frames that a virtual thread has in the heap, from the moment's copy. False if not all.
  bool read_chunk(const hotspot_chunk& chunk, std::vector<uint64_t>& frame_ids);
  // What should be the sample's JavaThread. 0 if it had no Java frame.
  [[nodiscard]] uint64_t java_thread() const { return java_thread_; }
  // Whether the sample has had a Java method whose name could be read.
  [[nodiscard]] bool has_named_method() const { return has_named_method_; }

 protected:
  struct Conventions {
    Register thread;
    Register bytecode;
    Register entered_method;  // while the interpreter enters one
    uint64_t bytecode_slot;   // in an interpreted frame, below its frame pointer
  };
  struct Frame {
    uint64_t pc = 0;
    uint64_t sp = 0;
    uint64_t fp = 0;
  };
  // A frame's name, if it is shown, and its caller, if that was found.
  struct Taken {
    std::optional<uint64_t> frame_id;
    std::optional<Frame> caller;
  };
  // What the instructions that come next will do to the stack.
  struct Outlook {
    int64_t growth = 0;
    bool returns = false;
    bool pops_fp = false;
    bool saves_fp = false;
  };
  // An instruction, as far as it leads elsewhere.
  struct Jump {
    uint64_t next = 0;
    uint64_t target = 0;
    bool always = false;
  };

  // An interpreted frame, below its frame pointer.
  static constexpr uint64_t kCallersSpSlot = 1 * kWordBytes;
  static constexpr uint64_t kMethodSlot = 3 * kWordBytes;
  static constexpr uint64_t kLinkBytes = HOTSPOT_LINK_BYTES;
  static constexpr uint64_t kMaxFrameBytes = 1 << 20;

  Frames(const Layout& layout, const RuntimeHost& host, Conventions conventions)
      : layout_(layout),
        host_(host),
        conventions_(conventions),
        architecture_(architecture_of(host.elf)),
        recent_(host.memory),
        methods_(layout, recent_, host.frame_table),
        code_(layout, host, methods_) {}

  // Follows the straight path from `pc` until it returns, comes to `goal` or does something else to the
  // stack.
  virtual Outlook look_ahead(uint64_t pc, uint64_t goal) = 0;
  [[nodiscard]] virtual std::optional<Jump> decode_jump(Bytes code, uint64_t address) const = 0;
  virtual bool follows_call(uint64_t pc) = 0;
  // Of code whose frame may be half built or half gone.
  virtual std::optional<Frame> interrupted_caller(const Blob& blob, const Registers& registers,
                                                  const Outlook& outlook) = 0;
  // Of code that keeps its return address in a register or near the top of the stack.
  virtual std::optional<Frame> frameless_caller(const Registers& registers) = 0;
  // None unless the interpreter is entering or leaving a method.
  virtual std::optional<Taken> take_between_methods(const Registers& registers) = 0;
  // How far into the interpreter's entry of a method the frame pointer is the caller's.
  [[nodiscard]] virtual size_t unlinked_bytes(Bytes codelet) const = 0;

  uint64_t word(uint64_t address) { return stack_->read_word(address).value_or(0); }
  Frame linked_caller(uint64_t fp);
  Frame sized_caller(const Blob& blob, uint64_t sp);
  std::optional<Frame> first_sound(std::initializer_list<Frame> candidates);
  std::optional<Frame> search_caller(const Frame& frame, const Registers* live);
  std::optional<Frame> caller_in_slot(const Frame& frame, uint64_t index);
  std::optional<Frame> into_jvm(const Frame& caller);
  bool is_sound(Frame frame);
  bool is_in_method_entry(uint64_t pc);
  uint64_t id_of_entered(uint64_t method);
  [[nodiscard]] const Conventions& conventions() const { return conventions_; }
  [[nodiscard]] bool is_generated(uint64_t pc) const { return code_.contains(pc); }
  std::string code_at(uint64_t pc, uint64_t size) { return recent_.read_bytes(pc, size); }

 private:
  // The interpreter's code for entering one kind of method.
  struct MethodEntry {
    uint64_t start = 0;
    uint64_t linked = 0;  // from here on the frame pointer is the new frame's
  };

  Taken take(const Cursor& cursor, Backtrace& trace);
  Taken take_compiled(Blob& blob, const Frame& frame);
  Taken take_interrupted(Blob& blob, const Registers& registers);
  uint32_t interrupted_scope(const Blob& blob, uint64_t pc);
  Taken take_interpreted(const Frame& frame, std::optional<uint64_t> live_bytecode);
  Taken take_interrupted_interpreter(const Registers& registers);
  Taken take_frozen(const Frame& frame, Backtrace& trace);
  uint64_t id_of_interpreted(uint64_t fp, std::optional<uint64_t> live_bytecode);
  std::optional<uint64_t> id_of_call(Blob& blob, uint64_t pc, uint64_t sp);
  std::optional<Frame> interpreted_caller(const Frame& frame);
  bool can_return_to(const Blob& blob, uint64_t pc);
  void read_method_entries();

  const Layout& layout_;
  const RuntimeHost& host_;
  const Conventions conventions_;
  const Architecture& architecture_;
  RecentMemory recent_;
  Methods methods_;
  CodeCache code_;
  std::optional<std::vector<MethodEntry>> method_entries_;

  Memory* stack_ = nullptr;
  Bytes chunks_;  // as BPF has noted them
  uint64_t time_ = 0;
  uint64_t java_thread_ = 0;
  int searches_ = 0;
  bool has_named_method_ = false;
  bool came_from_java_ = false;
};

std::unique_ptr<Frames> x86_64_frames(const Layout& layout, const RuntimeHost& host);
std::unique_ptr<Frames> arm64_frames(const Layout& layout, const RuntimeHost& host);

}  // namespace podprof::agent::hotspot
