#include "node-agent/processes/process_table.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

using Kind = ProcessEvent::Kind;

constexpr uint64_t kUndecidedNanos = 2'000'000'000;

std::string_view without_deleted_mark(std::string_view path) {
  constexpr std::string_view kMark = " (deleted)";
  return path.ends_with(kMark) ? path.substr(0, path.size() - kMark.size()) : path;
}

std::string file_name(std::string_view path) {
  return std::string(without_deleted_mark(path).substr(path.rfind('/') + 1));
}

UniqueFd open_handle(const std::string& path) { return UniqueFd(open(path.c_str(), O_PATH | O_CLOEXEC)); }

void take_note_of(pid_t tid, Process& process, const CodeMapping& mapping) {
  process.telemetry.add(mapping);
  if (!mapping.binary || mapping.binary->runtime() == nullptr) return;
  if (!process.runtime || process.runtime->yields_to(mapping))
    process.runtime = std::make_unique<AttachedRuntime>(mapping, tid, process.root);
}

}  // namespace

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
  fetched_until_ = monotonic_nanos();
  source_(pending_);
  std::ranges::stable_sort(pending_, {}, &ProcessEvent::time);
}

void ProcessTable::advance_to(uint64_t time) {
  if (time >= fetched_until_) fetch_events();
  for (; !pending_.empty() && pending_.front().time <= time; pending_.pop_front()) apply(pending_.front());
}

void ProcessTable::apply(ProcessEvent& event) {
  Process* process = find(event.pid);
  if (process != nullptr && process->is_target) changed_.insert(event.pid);
  if (event.kind == Kind::kEventsLost) {
    forget(pids());  // each is read again at its next sample
    events_lost_ = true;
  } else if (event.kind == Kind::kExec) {
    processes_[event.pid] = {
        .root = process != nullptr ? process->root : nullptr, .in_exec = true, .known_since = event.time};
  } else if (event.kind == Kind::kFork) {
    processes_.erase(event.pid);
    const Process* parent = find(event.other);
    if (parent == nullptr || !parent->is_target) return;
    Process& child = processes_[event.pid] = {
        .space = parent->space, .executable = parent->executable, .root = parent->root, .is_target = true};
    child.is_fork = true;
    for (const CodeMapping& mapping : child.space.mappings()) take_note_of(event.pid, child, mapping);
    changed_.insert(event.pid);
  } else if (process != nullptr && event.kind == Kind::kExit) {
    process->leader_exited = true;
    if (!process->is_target) processes_.erase(event.pid);  // spares a look at /proc for each bystander
  } else if (process != nullptr) {
    if (process->executable.empty() && event.mapping.inode != 0)
      process->executable = file_name(event.mapping.path);
    if (process->is_target) open_binary(event.other, *process, event.mapping);
    process->space.map(std::move(event.mapping));
  }
}

Process* ProcessTable::find(pid_t pid) {
  const auto found = processes_.find(pid);
  return found == processes_.end() ? nullptr : &found->second;
}

Process& ProcessTable::target(pid_t pid, pid_t tid) {
  const auto [entry, is_new] = processes_.try_emplace(pid);
  Process& process = entry->second;
  if (process.is_target) return process;
  process.is_target = true;
  if (is_new) read_from_proc(pid, tid, process);
  open_root(tid, process);
  if (!process.root) open_root(tid = live_thread(pid), process);
  for (CodeMapping& mapping : process.space.mappings()) open_binary(tid, process, mapping);
  changed_.insert(pid);
  return process;
}

void ProcessTable::read_from_proc(pid_t pid, pid_t tid, Process& process) {
  // The directory of a thread that has ended, the main one included, is empty.
  std::string maps = read_file(fmt::format("/proc/{}/maps", tid)).value_or("");
  if (maps.empty()) maps = read_file(fmt::format("/proc/{}/maps", tid = live_thread(pid))).value_or("");
  std::array<char, PATH_MAX> link{};
  if (readlink(fmt::format("/proc/{}/exe", tid).c_str(), link.data(), link.size() - 1) > 0)
    process.executable = file_name(link.data());
  for (CodeMapping& mapping : parse_maps(maps)) process.space.map(std::move(mapping));
  process.leader_exited = true;  // its exit may have gone by already, so it has to be looked for

  // /proc shows the present. Take out what has happened since the moment that the table is at.
  fetch_events();
  for (const ProcessEvent& event : pending_) {
    if (event.pid != pid || event.kind == Kind::kExit) continue;
    if (event.kind == Kind::kMap) {
      process.space.unmap(event.mapping.start, event.mapping.end);
    } else {
      process.space = {};
    }
  }
  if (!maps.empty() && tid == pid) process.leader_exited = false;
}

void ProcessTable::open_root(pid_t tid, Process& process) {
  UniqueFd directory = open_handle(fmt::format("/proc/{}/root", tid));
  struct statx status{};
  if (!directory || statx(directory.get(), "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) != 0) return;
  std::weak_ptr<const FileRoot>& shared = roots_[{status.stx_mnt_id, status.stx_ino}];
  process.root = shared.lock();
  if (!process.root) shared = process.root = std::make_shared<FileRoot>(std::move(directory));
}

void ProcessTable::open_binary(pid_t tid, Process& process, CodeMapping& mapping) {
  if (mapping.path == "[vdso]") mapping.binary = binaries_.vdso();
  if (mapping.inode == 0) return;
  const std::string path(without_deleted_mark(mapping.path));
  // Overlay file systems may put a layer's number in the high bits.
  const auto is_mapped_file = [&](const std::optional<FoundFile>& file) {
    return file && static_cast<uint32_t>(file->status().st_ino) == static_cast<uint32_t>(mapping.inode);
  };
  std::optional<FoundFile> file = process.root ? process.root->find(path) : std::nullopt;
  // This way finds deleted files too. But it takes the lock of the process's memory, and a holder that waits
  // for a CPU among many others would keep the agent waiting for seconds.
  if (!is_mapped_file(file)) {
    file = FoundFile::from_handle(
        open_handle(fmt::format("/proc/{}/map_files/{:x}-{:x}", tid, mapping.start, mapping.end)));
  }
  mapping.binary = is_mapped_file(file) ? binaries_.open(*file, path, process.root) : binaries_.missing(path);
  // Some JITs write their code to a file in memory.
  if (mapping.binary->elf().segments().empty() && (path.starts_with("/memfd:") || path == "/dev/zero"))
    mapping.binary = nullptr;
  take_note_of(tid, process, mapping);
}

std::vector<pid_t> ProcessTable::find_ended(uint64_t now) const {
  std::vector<pid_t> ended;
  for (const auto& [pid, process] : processes_) {
    const bool is_bystander = !process.is_target && now > process.known_since + kUndecidedNanos;
    if (is_bystander || (process.leader_exited && !process_exists(pid))) ended.push_back(pid);
  }
  std::ranges::sort(ended);
  return ended;
}

void ProcessTable::forget(const std::vector<pid_t>& pids) {
  for (const pid_t pid : pids) {
    processes_.erase(pid);
    changed_.insert(pid);
  }
  std::erase_if(roots_, [](const auto& entry) { return entry.second.expired(); });
}

void ProcessTable::drop_caches() {
  for (auto& [pid, process] : processes_) {
    if (process.runtime) process.runtime->drop_caches();
  }
}

std::vector<pid_t> ProcessTable::pids() const {
  std::vector<pid_t> pids;
  pids.reserve(processes_.size());
  for (const auto& [pid, process] : processes_) pids.push_back(pid);
  return pids;
}

}  // namespace podprof::agent
