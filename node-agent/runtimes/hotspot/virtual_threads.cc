#include "node-agent/runtimes/hotspot/virtual_threads.h"

#include <algorithm>

#include "common/reasons/capture.h"

namespace podprof::agent::hotspot {
namespace {

constexpr uint64_t kMaxBinsRead = 16384;
constexpr int kMaxKeysInBin = 64;
constexpr size_t kFewestOfContainer = 8;

Error moved() {
  return {.reason = reason::kTornRead,
          .message = "the collector was moving the threads",
          .kind = ErrorKind::kRetry};
}

}  // namespace

const std::optional<hotspot_layout>& VirtualThreads::places() {
  if (places_ || layout_.classes.well_known == 0 || monotonic_nanos() < next_try_) return places_;
  next_try_ = monotonic_nanos() + 100 * kMillisecond;
  thread_class_ = objects_.find_well_known("java/lang/VirtualThread");
  const uint64_t continuation = objects_.find_well_known("jdk/internal/vm/Continuation");
  const uint64_t chunk = objects_.find_well_known("jdk/internal/vm/StackChunk");
  const auto offset = [&](uint64_t klass, std::string_view field) {
    return static_cast<uint32_t>(objects_.offset_of(klass, field));
  };
  const Objects::Expansion expansion = objects_.reference_expansion();
  const uint32_t arguments = offset(chunk, "argsize");
  const hotspot_layout found{.reference_base = expansion.base,
                             .reference_bytes = layout_.objects.references.is_on ? 4U : 8U,
                             .reference_shift = expansion.shift,
                             .thread_stack_base = static_cast<uint32_t>(layout_.carrier.stack_base),
                             .thread_carrier = static_cast<uint32_t>(layout_.thread.object),
                             .thread_mounted = static_cast<uint32_t>(layout_.carrier.mounted),
                             .mounted_continuation = offset(thread_class_, "cont"),
                             .continuation_chunk = offset(continuation, "tail"),
                             .chunk_parent = offset(chunk, "parent"),
                             .chunk_frames = objects_.number(chunk + layout_.classes.layout_helper) & ~7U,
                             .chunk_sp = offset(chunk, "sp"),
                             .chunk_end = offset(chunk, arguments != 0 ? "size" : "bottom"),
                             .chunk_arguments = arguments};
  if (found.mounted_continuation != 0 && found.continuation_chunk != 0 && found.chunk_end != 0)
    places_ = found;
  return places_;
}

void VirtualThreads::find_containers() {
  if (root_class_ != 0) return;
  objects_.visit_new_classes([&](std::string_view name, uint64_t klass) {
    if (name == "jdk/internal/vm/ThreadContainers") registry_class_ = klass;
    if (name == "jdk/internal/vm/ThreadContainers$RootContainer$TrackingRootContainer") root_class_ = klass;
  });
}

// Their numbers change from one update to the next. These are the states of a thread that has no carrier.
void VirtualThreads::read_states() {
  constexpr auto kNames =
      std::to_array<std::pair<std::string_view, State>>({{"PARKED", State::kWaiting},
                                                         {"TIMED_PARKED", State::kWaiting},
                                                         {"WAIT", State::kWaiting},
                                                         {"TIMED_WAIT", State::kWaiting},
                                                         {"BLOCKED", State::kBlocked},
                                                         {"STARTED", State::kRunnable},
                                                         {"RUNNABLE", State::kRunnable},
                                                         {"UNPARKED", State::kRunnable},
                                                         {"YIELDED", State::kRunnable},
                                                         {"UNBLOCKED", State::kRunnable}});
  for (const auto& [name, state] : kNames) {
    if (const uint32_t value = objects_.number(objects_.static_field(thread_class_, name)))
      states_[value] = state;
  }
}

void VirtualThreads::add_keys(uint64_t bin, double stands_for, std::vector<Member>& members) {
  // A bin that has become a tree keeps its list too.
  if (const uint64_t first = objects_.reference_in(bin, "first")) bin = first;
  for (int step = 0; bin != 0 && step < kMaxKeysInBin; ++step) {
    const uint64_t klass = objects_.class_of(bin);
    const uint64_t key_offset = objects_.offset_of(klass, "key");
    if (key_offset == 0) return;
    if (const uint64_t key = objects_.reference_at(bin + key_offset)) members.push_back({key, stands_for});
    bin = objects_.reference_at(bin + objects_.offset_of(klass, "next"));
  }
}

// Of the keys of a ConcurrentHashMap. Hashes spread them evenly, so any stretch of its table is a fair
// sample.
std::vector<VirtualThreads::Member> VirtualThreads::sample_of(uint64_t set, size_t wanted,
                                                              double stands_for) {
  std::vector<Member> members;
  const uint64_t table = objects_.reference_in(objects_.reference_in(set, "map"), "table");
  const uint64_t length = table != 0 ? objects_.length_of(table) : 0;
  if (length == 0) return members;
  const uint64_t stretches = (length + kMaxBinsRead - 1) / kMaxBinsRead;
  const std::vector<uint64_t> bins =
      objects_.references_in(table, random_() % stretches * kMaxBinsRead, std::min(length, kMaxBinsRead));
  const size_t stride = (bins.size() / wanted) + 1;
  for (size_t index = random_() % stride; index < bins.size() && members.size() < 4 * wanted; index += stride)
    add_keys(bins[index], stands_for * static_cast<double>(stretches * stride), members);
  return members;
}

uint64_t VirtualThreads::threads_of(uint64_t container) {
  if (const uint64_t flock = objects_.reference_in(container, "flock")) container = flock;
  const uint64_t threads = objects_.reference_in(container, "threads");
  return threads != 0 ? threads : objects_.reference_in(container, "virtualThreads");
}

// Returns why they are not all, if so.
const char* VirtualThreads::read_frames(uint64_t chunk, const hotspot_layout& at, uint64_t time,
                                        std::vector<uint64_t>& frames) {
  for (int count = 0; chunk != 0; ++count) {
    if (count == HOTSPOT_MAX_CHUNKS) return reason::kStackTooDeep;
    hotspot_chunk place{};
    hotspot_read_chunk(&host_.memory, &at, chunk, &place);
    if (place.sp < place.end) {
      const uint64_t start = place.sp - HOTSPOT_LINK_BYTES;
      chunk_.clear();
      chunk_.add(start, host_.memory.read_bytes(
                            start, std::min<uint64_t>(place.end - start, HOTSPOT_MAX_CHUNK_BYTES)));
      frames_.begin({.copied = chunk_, .time = time});
      if (!frames_.read_chunk(place, frames)) return reason::kStackNotCopied;
    }
    chunk = objects_.reference_at(chunk + at.chunk_parent);
  }
  return nullptr;
}

std::optional<ParkedTask> VirtualThreads::read(uint64_t thread, const hotspot_layout& at, uint64_t time) {
  if (objects_.class_of(thread) != thread_class_) return std::nullopt;
  const uint64_t state_at = thread + objects_.offset_of(thread_class_, "state");
  const uint32_t number = objects_.number(state_at);
  const auto state = states_.find(number);
  if (state == states_.end()) return std::nullopt;
  ParkedTask task{.is_runnable = state->second == State::kRunnable};
  if (state->second == State::kBlocked)
    task.frames.push_back(host_.frame_table.id_of({.function = "[monitor]"}));
  const uint64_t chunk =
      objects_.reference_at(objects_.reference_at(thread + at.mounted_continuation) + at.continuation_chunk);
  task.cut_by = read_frames(chunk, at, time, task.frames);
  if (objects_.number(state_at) != number) {
    task.frames = {ManagedFrames::kUnnamed};
    task.cut_by = reason::kTornRead;
  } else if (chunk == 0) {
    task.frames.push_back(host_.frame_table.id_of({.function = "[not yet started]"}));
  }
  return task;
}

Result<std::vector<ParkedTask>> VirtualThreads::parked(const TaskSearch& search) {
  const std::optional<hotspot_layout>& at = places();
  if (!at) return {};
  if (layout_.unloads_concurrently) {
    return Error{reason::kTasksNotRead,
                 "virtual threads are not read under ZGC or Shenandoah, which move them at any time",
                 "run one replica with -XX:+UseG1GC"};
  }
  const uint64_t time = monotonic_nanos();
  if (objects_.is_collecting()) return moved();
  find_containers();
  if (states_.empty()) read_states();
  const auto static_set = [&](uint64_t klass, std::string_view field) {
    return objects_.reference_at(objects_.static_field(klass, field));
  };
  std::vector<Member> sets{{static_set(root_class_, "VTHREADS")}};
  for (const Member& weak : sample_of(static_set(registry_class_, "CONTAINER_REGISTRY"), search.wanted, 1)) {
    if (const uint64_t threads = threads_of(objects_.reference_in(weak.object, "referent")))
      sets.push_back({threads, weak.stands_for});
  }
  // Two sets are the usual case: the root's, and one executor's.
  const size_t of_each =
      std::clamp(2 * search.wanted / sets.size(), std::min(kFewestOfContainer, search.wanted), search.wanted);
  std::vector<ParkedTask> tasks;
  for (const Member& set : sets) {
    for (const Member& thread : sample_of(set.object, of_each, set.stands_for)) {
      if (std::optional<ParkedTask> task = read(thread.object, *at, time))
        tasks.emplace_back(*std::move(task)).stands_for = thread.stands_for;
    }
  }
  if (objects_.is_collecting()) return moved();
  return tasks;
}

}  // namespace podprof::agent::hotspot
