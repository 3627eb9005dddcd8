#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>
#include <sys/types.h>

#include <deque>
#include <set>

#include "node-agent/processes/attached_runtime.h"
#include "node-agent/processes/binary_cache.h"
#include "node-agent/processes/process_source.h"
#include "node-agent/processes/telemetry.h"
#include "node-agent/symbols/perf_map.h"

namespace podprof::agent {

struct Process {
  AddressSpace space;
  std::string program;     // the path of its executable file
  std::string started_by;  // the path that it was started by, where that may be a link to the program
  std::shared_ptr<const FileRoot> root;
  std::shared_ptr<GeneratedCode> generated_code;
  std::unique_ptr<AttachedRuntime> runtime;
  Telemetry telemetry;
  // Whether a process that has just called exec is a target is learned a moment later. Until then its files
  // are left alone.
  bool is_target = false;
  bool is_fork = false;  // that has not called exec
  bool leader_exited = false;
  uint64_t known_since = 0;
  uint32_t target = 0;           // as of its last sample
  bool has_new_binaries = true;  // since then

  // The program's file name, or that of the link by which it was started.
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] const GoThreads* go_threads() const;
  // "native", "go", or its managed runtime's name.
  [[nodiscard]] std::string_view runtime_name() const;
};

// What each target process had mapped at the moment of each sample. Samples are unwound late,
// so events are replayed in step with them, and the table shows the past. For one thread at a time.
class ProcessTable {
 public:
  // What has gone from the node, and is to be dropped once the samples that were taken before are handled.
  struct Gone {
    std::vector<pid_t> processes;  // in ascending order
    std::vector<std::pair<pid_t, CodeMapping>> mappings;
    uint64_t time = 0;
  };

  ProcessTable(ProcessSource& source, BinaryCache& binaries, memory::Allowance& allowance)
      : source_(source), binaries_(binaries), allowance_(allowance) {}

  // `finish` is called before an event changes a process, or with 0 before one changes them all.
  void call_before_changes(std::function<void(pid_t)> finish) { before_change_ = std::move(finish); }
  void advance_to(uint64_t time);
  // The process, which the caller knows to be a target. `tid` is any of its threads.
  Process& target(pid_t pid, pid_t tid);
  // A target has finished an exec of that path. It is empty for a script.
  void add_exec(pid_t pid, std::string started_by);
  // Forgets the other processes, and reads these ones' mappings before their first sample.
  void keep_only(const std::set<pid_t>& targets);
  Process* find(pid_t pid);
  [[nodiscard]] std::vector<Process*> with_runtimes();

  // Processes that have ended or proved to be bystanders, and deleted files that are no longer mapped.
  [[nodiscard]] Gone find_gone() const;
  void drop(const Gone& gone);
  // Those of the managed runtimes.
  void drop_caches();

  // The processes whose binaries have changed, or that were forgotten, since the last call.
  absl::flat_hash_set<pid_t> take_changed() { return std::exchange(changed_, {}); }
  bool take_events_lost() { return std::exchange(events_lost_, false); }

 private:
  void fetch_events();
  void apply(ProcessEvent& event);
  void add_fork(pid_t child_pid, pid_t parent_pid, uint64_t time);
  void forget(pid_t pid);
  void read_present(pid_t pid, pid_t tid, Process& process);
  void open_binary(pid_t pid, pid_t tid, Process& process, CodeMapping& mapping);
  bool was_replaced(pid_t pid, const CodeMapping& mapping);
  void take_note_of(pid_t tid, Process& process, const CodeMapping& mapping) const;
  [[nodiscard]] bool has_ended(pid_t pid, const Process& process, uint64_t now) const;

  ProcessSource& source_;
  BinaryCache& binaries_;
  memory::Allowance& allowance_;
  std::function<void(pid_t)> before_change_;
  std::deque<ProcessEvent> pending_;
  uint64_t fetched_until_ = 0;
  absl::node_hash_map<pid_t, Process> processes_;
  absl::flat_hash_set<pid_t> changed_;
  bool events_lost_ = false;
};

}  // namespace podprof::agent
