#include "node-agent/samplers/heap/heap_sampler.h"

#include <fmt/core.h>

#include <cmath>

#include "common/base/file.h"
#include "common/reasons/capture.h"
#include "node-agent/runtimes/go/go_heap.h"
#include "node-agent/runtimes/hotspot/class_histogram.h"
#include "node-agent/samplers/heap/native_heaps.h"
#include "node-agent/samplers/target_process.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

constexpr auto kType = profile::ProfileType::kHeap;
constexpr uint64_t kJoinCheckNanos = kSecond;

class HeapSampler final : public Sampler {
 public:
  explicit HeapSampler(const SamplerContext& context)
      : context_(context), recording_(context.recordings.current), native_(NativeHeaps::start(context)) {}

  void add_sample(const sample_record& sample, const Stack& stack) override {
    if (native_) (*native_)->add_sample(sample, stack);
  }

  void follow_processes(const absl::flat_hash_set<pid_t>& changed) override {
    if (native_) (*native_)->follow(changed);
  }

  [[nodiscard]] uint64_t tick_nanos() const override { return 50 * kMillisecond; }

  void tick(uint64_t now) override {
    if (!native_) return;
    (*native_)->tick(now);
    if (now < next_join_check_ || !context_.targets.can_be_joined()) return;
    next_join_check_ = now + kJoinCheckNanos;
    // Nothing else tells of a process that becomes a target and has no other samples.
    for (const pid_t pid : context_.targets.processes()) context_.processes.target(pid, pid);
  }

  [[nodiscard]] bool reads_levels() const override { return true; }

  void read_level(const TargetProcess& target) override {
    const size_t before = stacks_added_;
    const AttachedRuntime* runtime = target.process->runtime.get();
    const CodeMapping* go = target.go_code();
    const bool is_java = runtime != nullptr && runtime->name() == "java";
    // Part of a process's memory would look like a fall, so a managed heap that fails gives no reading at
    // all.
    const Result<> read = go != nullptr ? read_go(target, *go)
                          : is_java     ? read_java(target, *runtime)
                                        : Result<>();
    if (!is_live_thread(target.tid)) return;
    if (!read) {
      note(target, read.error());
      return;
    }
    const bool is_managed = go != nullptr || is_java;
    if (runtime != nullptr && !is_managed) {
      note(target, {reason::kHeapNotRead,
                    fmt::format("only malloc is followed, and {} keeps most objects in a heap of its own",
                                runtime->name()),
                    "use the type growth for those"});
    }
    const bool is_native_read = read_native(target, is_managed);
    // So that the reading before no longer counts.
    if (stacks_added_ == before && (is_managed || is_native_read) && is_live_thread(target.tid))
      recording_.count_taken(kType,
                             {.thread = target.labels, .frames = {Frame::of(Placeholder::kNothingLive)}});
  }

  void end_window() override {
    if (native_) (*native_)->end_window();
  }

 private:
  void note(const TargetProcess& target, Error error) {
    error.message = "in " + target.labels.executable + ", " + error.message;
    recording_.quality.notices.try_emplace(error.reason, error.describe());
  }

  void add(const Stack& stack, uint64_t sampled, int64_t objects, int64_t bytes) {
    recording_.add(recording_.count_several(kType, stack, sampled), {objects, bytes});
    ++stacks_added_;
  }

  void count_torn(uint64_t count) {
    if (count > 0) recording_.quality.lost[reason::kTornRead] += count;
  }

  Result<> read_go(const TargetProcess& target, const CodeMapping& code) {
    LiveMemory memory(target.tid);
    const GoProcess go{code.binary->elf(), *code.binary->go(), code.bias(), memory};
    PODPROF_ASSIGN(const GoHeapVariables variables, find_go_heap(go));
    PODPROF_ASSIGN(const GoHeap heap, read_go_heap(go, variables));
    for (const GoHeap::Site& site : heap.sites) {
      Stack stack = target.stack_of(site.addresses);
      if (site.is_cut) stack.cut_by = reason::kStackTooDeep;
      add(stack, site.sampled, site.objects, site.bytes);
    }
    count_torn(heap.torn);
    return {};
  }

  Result<> read_java(const TargetProcess& target, const AttachedRuntime& runtime) {
    if (target.is_swapped_out())
      return Error{reason::kHeapNotRead, "the Java heap was not read, as that would bring it in from swap",
                   "use the type alloc"};
    LiveMemory memory(target.tid);
    const auto names = std::make_shared<ManagedFrames>(runtime.name(), profile::FrameType::kJava,
                                                       context_.programs.claim.allowance());
    PODPROF_ASSIGN(const hotspot::ClassHistogram histogram,
                   hotspot::read_class_histogram(runtime.host_with(memory, *names)));
    if (!is_live_thread(target.tid)) return {};
    for (const hotspot::ClassHistogram::Class& each : histogram.classes) {
      const Frame frame{names.get(), names->id_of({.function = each.name})};
      add({target.labels, {frame}, {names}}, each.samples, each.objects, each.bytes);
    }
    count_torn(histogram.torn);
    note(target, {reason::kHeapEstimated,
                  "the Java heap is an estimate, of the objects that have survived a collection and may have "
                  "died since",
                  "the type alloc shows which code makes them"});
    return {};
  }

  // False if its blocks are not known, which is not the same as having none.
  bool read_native(const TargetProcess& target, bool is_managed) {
    NativeHeaps::Reading reading;
    if (native_) reading = (*native_)->read(target.pid);
    if (!reading.has_allocator && !is_managed && target.pid != getpid()) {
      reading.notice =
          native_ ? Error{reason::kHeapNotRead, "there are no symbols for malloc and free",
                          "if it is linked statically, keep its symbol table, or use the type growth"}
                  : native_.error();
    }
    if (reading.notice) {
      Error notice = *reading.notice;
      // The first two say that the whole type is missing, and decide the session's phase. With the third
      // the heap is followed all the same.
      if (notice.reason != reason::kUprobesRestricted && notice.reason != reason::kUprobesUnavailable &&
          notice.reason != reason::kProbesDelayed)
        notice.reason = reading.has_allocator ? reason::kHeapNotFollowed : reason::kHeapNotRead;
      note(target, std::move(notice));
    }
    for (auto& [stack, total] : reading.stacks) {
      stack.thread = target.labels;
      add(stack, total.sampled, std::llround(total.objects), std::llround(total.bytes));
    }
    return reading.has_allocator && !(reading.notice && reading.stacks.empty());
  }

  SamplerContext context_;
  Recording& recording_;
  Result<std::unique_ptr<NativeHeaps>> native_;  // Go and Java need no probes
  size_t stacks_added_ = 0;
  uint64_t next_join_check_ = 0;
};

void configure(capture_bpf& bpf, const CaptureOptions& /*options*/) { NativeHeaps::configure(bpf); }

Result<std::unique_ptr<Sampler>> start(const SamplerContext& context) {
  return std::make_unique<HeapSampler>(context);
}

}  // namespace

SamplerKind heap_sampler() { return {kType, {RECORD_HEAP_BLOCK}, 4 * kMebibyte, configure, start}; }

}  // namespace podprof::agent
