#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>
#include <sys/types.h>

#include <deque>
#include <functional>
#include <map>

#include "node-agent/processes/address_space.h"
#include "node-agent/processes/attached_runtime.h"
#include "node-agent/processes/telemetry.h"
#include "node-agent/symbols/perf_map.h"

namespace podprof::agent {

struct ProcessEvent {
  enum class Kind : uint8_t { kMap, kExec, kFork, kExit, kEventsLost };
  Kind kind = Kind::kMap;
  uint64_t time = 0;  // on the samples' clock
  pid_t pid = 0;
  pid_t other = 0;  // the parent of a fork, or the thread that mapped
  CodeMapping mapping;
};

struct Process {
  AddressSpace space;
  std::string executable;  // its file name
  std::shared_ptr<const FileRoot> root;
  std::shared_ptr<GeneratedCode> generated_code;
  std::unique_ptr<AttachedRuntime> runtime;
  Telemetry telemetry;
  // Whether a process that has just called exec is a target is learned a moment later. Until then its files
  // are left alone.
  bool is_target = false;
  bool in_exec = false;
  bool is_fork = false;  // that has not called exec
  bool leader_exited = false;
  uint64_t known_since = 0;

  [[nodiscard]] const GoThreads* go_threads() const;
  // "native", "go", or its managed runtime's name.
  [[nodiscard]] std::string_view runtime_name() const;
};

// What each target process had mapped at the moment of each sample. Samples are unwound late,
// so events are replayed in step with them, and the table shows the past.
class ProcessTable {
 public:
  // Appends the events that have happened since the last call.
  using EventSource = std::function<void(std::deque<ProcessEvent>&)>;

  ProcessTable(BinaryCache& binaries, EventSource source) : binaries_(binaries), source_(std::move(source)) {}

  void advance_to(uint64_t time);
  // The process, which the caller knows to be a target. `tid` is any of its threads.
  Process& target(pid_t pid, pid_t tid);
  Process* find(pid_t pid);

  // Forgetting takes two steps, between which the caller handles the samples that the processes left. In
  // ascending order.
  [[nodiscard]] std::vector<pid_t> find_ended(uint64_t now) const;
  void forget(const std::vector<pid_t>& pids);
  [[nodiscard]] std::vector<pid_t> pids() const;
  // Those of the managed runtimes.
  void drop_caches();

  // The processes whose binaries have changed, or that were forgotten, since the last call.
  absl::flat_hash_set<pid_t> take_changed() { return std::exchange(changed_, {}); }
  bool take_events_lost() { return std::exchange(events_lost_, false); }

 private:
  void fetch_events();
  void apply(ProcessEvent& event);
  void read_from_proc(pid_t pid, pid_t tid, Process& process);
  void open_root(pid_t tid, Process& process);
  void open_binary(pid_t tid, Process& process, CodeMapping& mapping);

  BinaryCache& binaries_;
  EventSource source_;
  std::deque<ProcessEvent> pending_;
  uint64_t fetched_until_ = 0;
  absl::node_hash_map<pid_t, Process> processes_;
  std::map<std::pair<uint64_t, uint64_t>, std::weak_ptr<const FileRoot>> roots_;  // by mount and inode
  absl::flat_hash_set<pid_t> changed_;
  bool events_lost_ = false;
};

}  // namespace podprof::agent
