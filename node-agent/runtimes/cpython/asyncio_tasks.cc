#include "node-agent/runtimes/cpython/asyncio_tasks.h"

#include <algorithm>

#include "common/base/clock.h"
#include "common/reasons/capture.h"
#include "node-agent/runtimes/cpython/frames.h"

namespace podprof::agent::cpython {
namespace {

constexpr size_t kMaxTasks = 200'000;
constexpr size_t kMaxTypes = 1024;
constexpr size_t kMaxAwaits = 512;

}  // namespace

AsyncioTasks::Type AsyncioTasks::type_of(uint64_t object) {
  // An object's type comes just before the size of those that have one, and a type's name just after.
  const uint64_t size_at = build_.layout.bytes_size;
  const uint64_t type = object != 0 ? word(object + size_at - kWordBytes) : 0;
  if (type == 0) return Type::kOther;
  if (const auto known = types_.find(type); known != types_.end()) return known->second;
  const std::string name = memory_.read_string(word(type + size_at + kWordBytes), 64);
  if (name.empty()) return Type::kOther;
  if (types_.size() == kMaxTypes) types_.clear();
  if (name == "coroutine" || name == "generator" || name == "async_generator")
    return types_[type] = Type::kCoroutine;
  if (name == "coroutine_wrapper" || name == "async_generator_asend") return types_[type] = Type::kWrapper;
  return types_[type] = name == "_asyncio.Future" || name == "_asyncio.Task" ? Type::kFuture : Type::kOther;
}

// The coroutine that a suspended frame awaits, or 0. It is on top of the frame's stack, or from 3.15 on just
// below that.
uint64_t AsyncioTasks::awaited_by(uint64_t frame) {
  const uint64_t slot =
      word(frame + build_.coroutines.stack_pointer) - (build_.minor_version < 15 ? 1 : 2) * kWordBytes;
  uint64_t object = word(slot) & ~uint64_t{CPYTHON_REFERENCE_TAGS};
  if (type_of(object) == Type::kWrapper) object = word(object + build_.layout.bytes_size);
  return type_of(object) == Type::kCoroutine ? object : 0;
}

std::optional<ParkedTask> AsyncioTasks::read(uint64_t task, const Offsets& at) {
  const CoroutineLayout& layout = build_.coroutines;
  uint64_t coroutine = word(task + at.task_coroutine);
  // These two fields are not published, but lie just before others that are.
  const uint64_t future = word(task + at.task_coroutine - kWordBytes);
  const auto is_done = [&] { return recent_.read<int32_t>(future + at.task_is_task - sizeof(int32_t)) != 0; };
  ParkedTask parked{.is_runnable = future == 0 || (type_of(future) == Type::kFuture && is_done())};
  if (type_of(coroutine) != Type::kCoroutine) {
    parked.frames.push_back(ManagedFrames::kUnnamed);  // compiled by Cython, or it has just ended
    parked.cut_by = reason::kLanguageFramesMissing;
    return coroutine != 0 ? std::optional(parked) : std::nullopt;
  }
  while (coroutine != 0 && parked.cut_by == nullptr) {
    const int8_t state = recent_.read<int8_t>(coroutine + layout.state).value_or(layout.executing);
    if (state >= layout.executing && parked.frames.empty()) return std::nullopt;
    const std::optional<cpython_entry> entry =
        state < layout.executing ? read_frame(build_.layout, coroutine + layout.frame, recent_)
                                 : std::nullopt;
    parked.frames.push_back(entry ? names_.id_of(*entry, recent_).value_or(ManagedFrames::kUnnamed)
                                  : ManagedFrames::kUnnamed);
    if (!entry) parked.cut_by = reason::kTornRead;
    if (parked.frames.size() == kMaxAwaits) parked.cut_by = reason::kStackTooDeep;
    coroutine = state > layout.first_suspended ? awaited_by(coroutine + layout.frame) : 0;
  }
  std::ranges::reverse(parked.frames);
  return parked;
}

Result<std::vector<uint64_t>> AsyncioTasks::list(const Offsets& at) {
  const cpython_layout& layout = build_.layout;
  std::vector<uint64_t> tasks;
  uint64_t thread = word(word(layout.runtime + layout.runtime_interpreters) + layout.interpreter_threads);
  for (int step = 0; thread != 0 && step < CPYTHON_MAX_THREADS; ++step) {
    const uint64_t head = thread + at.thread_tasks;
    // Each link is read afresh, as one that is a moment old may lead to a task that has left the list.
    for (uint64_t node = memory_.read_word(head).value_or(head); node != head;
         node = memory_.read_word(node).value_or(0)) {
      if (node == 0)
        return Error{.reason = reason::kTornRead, .message = "the tasks changed", .kind = ErrorKind::kRetry};
      if (tasks.size() == kMaxTasks)
        return Error{reason::kTasksNotRead, "asyncio has over 200,000 tasks, which is more than are read",
                     "look for a leak of tasks"};
      tasks.push_back(node - at.task_node);
    }
    thread = word(thread + layout.thread_next);
  }
  return tasks;
}

Result<std::vector<ParkedTask>> AsyncioTasks::parked(const TaskSearch& search) {
  for (const ElfFile* file : offsets_ ? std::span<const ElfFile* const>() : search.files) {
    const Section* section = file->find_section(".AsyncioDebug");
    if (section != nullptr && section->bytes.size() >= sizeof(Offsets))
      offsets_ = read_at<Offsets>(section->bytes, 0);
  }
  if (!offsets_) return {};  // it has not imported asyncio
  const Offsets at = *offsets_;
  recent_.forget_before(monotonic_nanos());
  PODPROF_ASSIGN(const std::vector<uint64_t> tasks, list(at));
  const size_t stride = (tasks.size() / search.wanted) + 1;
  std::vector<ParkedTask> parked;
  for (size_t index = search.random % stride; index < tasks.size(); index += stride) {
    if (std::optional<ParkedTask> task = read(tasks[index], at))
      parked.emplace_back(*std::move(task)).stands_for = static_cast<double>(stride);
  }
  return parked;
}

}  // namespace podprof::agent::cpython
