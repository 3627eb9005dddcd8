#pragma once

#include <bpf/bpf.h>

#include <memory>
#include <optional>
#include <vector>

#include "bpf/runtime_records.h"
#include "common/base/unique_fd.h"
#include "node-agent/capture/capture.h"
#include "node-agent/memory/allowance.h"

struct capture_bpf;  // NOLINT(readability-identifier-naming): bpftool names it.

namespace podprof::agent {

template <typename Key, typename Value>
struct BpfMap {
  int fd = -1;

  // False if the map is full.
  bool put(const Key& key, const Value& value) const {
    return bpf_map_update_elem(fd, &key, &value, BPF_ANY) == 0;
  }  // NOLINT(modernize-use-nodiscard)
  void erase(const Key& key) const { bpf_map_delete_elem(fd, &key); }
  [[nodiscard]] std::optional<Value> get(const Key& key) const {
    Value value{};
    return bpf_map_lookup_elem(fd, &key, &value) == 0 ? std::optional(value) : std::nullopt;
  }
  [[nodiscard]] std::vector<Key> keys() const {
    std::vector<Key> all;
    for (Key key{}; bpf_map_get_next_key(fd, all.empty() ? nullptr : &all.back(), &key) == 0;)
      all.push_back(key);
    return all;
  }
};

// The BPF programs of one capture, loaded and attached. Nothing is pinned, so all goes when the agent does.
class Programs {
 public:
  static Result<std::shared_ptr<Programs>> load(const CaptureOptions& options);

  [[nodiscard]] volatile struct settings& settings() const;
  // Call after changing target_cgroups.
  void forget_cgroup_verdicts() const;
  // Summed over CPUs since the start.
  [[nodiscard]] uint64_t count(counter which) const;

  // Every thread that off-CPU tracks. Running it also finds the threads that have not yet switched.
  [[nodiscard]] std::vector<thread_report> survey_threads() const;
  // One line for each return address, as the kernel's %pB writes it. For one thread at a time.
  [[nodiscard]] std::string name_kernel_addresses(std::span<const uint64_t> addresses) const;

  BpfMap<uint64_t, uint32_t> target_cgroups;
  BpfMap<pid_t, uint32_t> target_trees;
  BpfMap<process_filter_key, uint8_t> process_filters;
  BpfMap<pid_t, go_process> go_processes;
  BpfMap<pid_t, runtime_process> runtime_processes;
  BpfMap<pid_t, thread_context_place> thread_contexts;
  BpfMap<stack_hint_key, uint64_t> stack_hints;
  BpfMap<uint32_t, thread_entry> threads;
  BpfMap<probe_key, probe_site> probe_sites;
  BpfMap<pid_t, allocation_meter> allocation_meters;
  int ring_fd = -1;
  int cpu_tick_fd = -1;
  int allocation_fd = -1;
  bool has_uprobe_links = false;
  memory::Claim claim;  // it begins as the kernel's memory for the capture

 private:
  std::unique_ptr<capture_bpf, void (*)(capture_bpf*)> skeleton_{nullptr, nullptr};
};

}  // namespace podprof::agent
