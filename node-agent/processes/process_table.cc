#include "node-agent/processes/process_table.h"

#include <algorithm>

namespace podprof::agent {
namespace {

using Kind = ProcessEvent::Kind;

constexpr uint64_t kUndecidedNanos = 2'000'000'000;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// A path such as /proc/self/exe or /dev/fd/3 is a link, but no name.
bool names_program(std::string_view path) {
  return !path.empty() && !path.starts_with("/proc/") && !path.starts_with("/dev/fd/");
}

BinaryPlace place_of(const CodeMapping& mapping, const Process& process) {
  BinaryPlace place{.root = process.root, .path = std::string(without_deleted_mark(mapping.path))};
  if (place.path == process.program && process.name() != file_name(place.path))
    place.link = process.started_by;
  return place;
}

}  // namespace

std::string_view Process::name() const { return file_name(names_program(started_by) ? started_by : program); }

const GoThreads* Process::go_threads() const {
  for (const CodeMapping& mapping : space.mappings()) {
    if (mapping.binary && mapping.binary->go_threads()) return &*mapping.binary->go_threads();
  }
  return nullptr;
}

std::string_view Process::runtime_name() const {
  if (runtime) return runtime->name();
  return go_threads() != nullptr ? "go" : "native";
}

void ProcessTable::fetch_events() {
  fetched_until_ = source_.now();
  const auto known = std::ssize(pending_);
  source_.read_events(pending_);
  std::ranges::stable_sort(pending_.begin() + known, pending_.end(), {}, &ProcessEvent::time);
  std::ranges::inplace_merge(pending_, pending_.begin() + known, {}, &ProcessEvent::time);
}

void ProcessTable::advance_to(uint64_t time) {
  if (time >= fetched_until_) fetch_events();
  while (!pending_.empty() && pending_.front().time <= time) {
    // Taken out first, as applying it may fetch more.
    ProcessEvent event = std::move(pending_.front());
    pending_.pop_front();
    apply(event);
  }
}

void ProcessTable::apply(ProcessEvent& event) {
  if (before_change_) before_change_(event.kind == Kind::kEventsLost ? 0 : event.pid);
  Process* process = find(event.pid);
  if (process != nullptr && process->is_target) changed_.insert(event.pid);
  if (event.kind == Kind::kEventsLost) {
    keep_only({});  // each is read again at its next sample
    events_lost_ = true;
  } else if (event.kind == Kind::kExec) {
    processes_[event.pid] = {.root = process != nullptr ? process->root : nullptr, .known_since = event.time};
  } else if (event.kind == Kind::kFork) {
    add_fork(event.pid, event.other, event.time);
  } else if (process != nullptr && event.kind == Kind::kExit) {
    process->leader_exited = true;
    if (!process->is_target) processes_.erase(event.pid);  // spares a look at /proc for each bystander
  } else if (process != nullptr) {
    event.mapping.time = event.time;
    if (process->program.empty() && event.mapping.inode != 0)
      process->program = without_deleted_mark(event.mapping.path);
    if (process->is_target) open_binary(event.pid, event.other, *process, event.mapping);
    process->space.map(std::move(event.mapping));
  }
}

void ProcessTable::add_fork(pid_t child_pid, pid_t parent_pid, uint64_t time) {
  processes_.erase(child_pid);
  const Process* parent = find(parent_pid);
  if (parent == nullptr || !parent->is_target) return;
  Process& child = processes_[child_pid] = {.space = parent->space,
                                            .program = parent->program,
                                            .started_by = parent->started_by,
                                            .root = parent->root,
                                            .is_target = true,
                                            .is_fork = true,
                                            .known_since = time};
  for (const CodeMapping& mapping : child.space.mappings()) take_note_of(child_pid, child, mapping);
  changed_.insert(child_pid);
}

Process* ProcessTable::find(pid_t pid) {
  const auto found = processes_.find(pid);
  return found == processes_.end() ? nullptr : &found->second;
}

std::vector<Process*> ProcessTable::with_runtimes() {
  std::vector<Process*> found;
  for (auto& [pid, process] : processes_) {
    if (process.runtime) found.push_back(&process);
  }
  return found;
}

Process& ProcessTable::target(pid_t pid, pid_t tid) {
  const auto [entry, is_new] = processes_.try_emplace(pid);
  Process& process = entry->second;
  if (process.is_target) return process;
  process.is_target = true;
  tid = source_.live_thread(pid, tid);
  // For one that joins after its exec, BPF has not said by which name it was started.
  if (is_new || process.started_by.empty()) read_present(pid, tid, process);
  if (std::shared_ptr<const FileRoot> root = source_.open_root(tid)) process.root = std::move(root);
  process.space.change_each([&](CodeMapping& mapping) { open_binary(pid, tid, process, mapping); });
  changed_.insert(pid);
  return process;
}

void ProcessTable::add_exec(pid_t pid, std::string started_by) {
  if (Process* process = find(pid); process != nullptr && !process->program.empty())
    process->started_by = started_by.empty() ? process->program : std::move(started_by);
  target(pid, pid);
}

void ProcessTable::read_present(pid_t pid, pid_t tid, Process& process) {
  ProcessSnapshot present = source_.read(pid, tid);
  // If it was not followed from its exec, its exit may have gone by already, and has to be looked for.
  if (process.known_since == 0) process.leader_exited = !present.leader_is_alive;

  // Take out what has happened since the moment that the table is at.
  fetch_events();
  AddressSpace space;
  for (CodeMapping& mapping : present.mappings) space.map(std::move(mapping));
  // A child must not inherit what could not be read, as it would keep that for life. It is read by itself.
  const auto is_its_own = [&](const ProcessEvent& event) { return event.pid == pid; };
  if (process.known_since == 0 && (space.mappings().empty() || std::ranges::any_of(pending_, is_its_own))) {
    for (ProcessEvent& event : pending_) {
      if (event.kind == Kind::kFork && event.other == pid) event.other = 0;
    }
  }
  for (const ProcessEvent& event : pending_) {
    if (event.kind == Kind::kEventsLost) return;
    if (event.pid != pid || event.kind == Kind::kExit) continue;
    if (event.kind != Kind::kMap) return;  // the present is another program's
    space.unmap(event.mapping.start, event.mapping.end);
  }
  if (process.program.empty()) process.program = std::move(present.program);
  process.started_by = std::move(present.started_by);
  if (process.known_since == 0) process.space = std::move(space);
}

void ProcessTable::open_binary(pid_t pid, pid_t tid, Process& process, CodeMapping& mapping) {
  process.has_new_binaries = true;
  if (mapping.path == "[vdso]") mapping.binary = binaries_.vdso();
  if (mapping.inode == 0) return;
  const BinaryPlace place = place_of(mapping, process);
  mapping.binary = source_.open_by_path(mapping, place);
  // This way finds deleted files too. But it takes the lock of the process's memory, and a holder that waits
  // for a CPU among many others would keep the agent waiting for seconds.
  if (!mapping.binary) {
    tid = source_.live_thread(pid, tid);
    mapping.binary = source_.open_by_address(tid, mapping, place);
    if (!mapping.binary || was_replaced(pid, mapping)) mapping.binary = binaries_.missing(place.path);
  }
  // Some JITs write their code to a file in memory.
  const bool is_in_memory = place.path.starts_with("/memfd:") || place.path == "/dev/zero";
  if (is_in_memory && mapping.binary->elf().segments().empty()) mapping.binary = nullptr;
  take_note_of(tid, process, mapping);
}

// What the process has at those addresses now may be a later file that reuses the inode number.
bool ProcessTable::was_replaced(pid_t pid, const CodeMapping& mapping) {
  fetch_events();
  return std::ranges::any_of(pending_, [&](const ProcessEvent& event) {
    if (event.kind == Kind::kEventsLost) return true;
    if (event.pid != pid || event.kind == Kind::kExit) return false;
    return event.kind != Kind::kMap || event.mapping.overlaps(mapping);
  });
}

void ProcessTable::take_note_of(pid_t tid, Process& process, const CodeMapping& mapping) const {
  process.telemetry.add(mapping);
  if (!mapping.binary || mapping.binary->runtime() == nullptr) return;
  if (!process.runtime || process.runtime->yields_to(mapping))
    process.runtime = std::make_unique<AttachedRuntime>(mapping, tid, process.root, allowance_);
}

void ProcessTable::keep_only(const std::set<pid_t>& targets) {
  for (auto entry = processes_.begin(); entry != processes_.end();) {
    const pid_t pid = (entry++)->first;
    if (!targets.contains(pid)) forget(pid);
  }
  for (const pid_t pid : targets) target(pid, pid);
}

bool ProcessTable::has_ended(pid_t pid, const Process& process, uint64_t now) const {
  const bool is_bystander = !process.is_target && now > process.known_since + kUndecidedNanos;
  return is_bystander || (process.leader_exited && !source_.is_running(pid));
}

ProcessTable::Gone ProcessTable::find_gone() const {
  Gone gone{.time = source_.now()};
  for (const auto& [pid, process] : processes_) {
    if (has_ended(pid, process, gone.time)) {
      gone.processes.push_back(pid);
      continue;
    }
    for (const CodeMapping& mapping : process.space.mappings()) {
      if (mapping.binary && mapping.binary->is_deleted() &&
          without_deleted_mark(mapping.path) != process.program &&
          !source_.is_still_mapped(source_.live_thread(pid, pid), mapping)) {
        gone.mappings.emplace_back(pid, mapping);
      }
    }
  }
  std::ranges::sort(gone.processes);
  return gone;
}

void ProcessTable::drop(const Gone& gone) {
  // The events since may have shown that a pid has a new owner, or that a bystander is a target after all.
  for (const pid_t pid : gone.processes) {
    const Process* process = find(pid);
    if (process != nullptr && process->known_since < gone.time && has_ended(pid, *process, gone.time))
      forget(pid);
  }
  for (const auto& [pid, mapping] : gone.mappings) {
    Process* process = find(pid);
    const CodeMapping* present = process != nullptr ? process->space.find(mapping.start) : nullptr;
    if (present == nullptr || present->time != mapping.time) continue;
    process->space.unmap(present->start, present->end);
    changed_.insert(pid);
  }
}

void ProcessTable::forget(pid_t pid) {
  processes_.erase(pid);
  changed_.insert(pid);
}

void ProcessTable::drop_caches() {
  for (auto& [pid, process] : processes_) {
    if (process.runtime) process.runtime->drop_caches();
  }
}

}  // namespace podprof::agent
