#include "node-agent/capture/programs.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <thread>

#include "bpf/capture.skel.h"
#include "common/base/file.h"
#include "node-agent/capture/uprobe.h"
#include "node-agent/memory/turn.h"

namespace podprof::agent {
namespace {

using profile::ProfileType;

constexpr uint32_t kMaxThreads = 16384;
constexpr uint32_t kMaxTreeProcesses = 8192;
constexpr uint32_t kMaxProbeSites = 8192;
constexpr int kKernelStackBytes = 16384;          // or one page, where that is more
constexpr size_t kLoadingBytes = 12 * kMebibyte;  // for libbpf and the verifier, and free again afterwards

// libbpf's last complaints. The end of a verifier log says what was wrong.
thread_local std::string complaints;

int keep_complaint(libbpf_print_level level, const char* format, va_list arguments) {
  constexpr size_t kKeptBytes = 1200;
  char* text = nullptr;
  if (level != LIBBPF_WARN || vasprintf(&text, format, arguments) < 0) return 0;
  complaints += std::unique_ptr<char, decltype(&free)>(text, free).get();
  if (complaints.size() > kKeptBytes) complaints.erase(0, complaints.size() - kKeptBytes);
  return 0;
}

Error refused(std::string_view doing) {
  Error error = system_error(doing, errno);
  if (error.code == EPERM) {
    error.reason = "BPFRefused";
    error.remedy =
        "check the agent's seccomp, AppArmor and SELinux settings and the kernel's lockdown mode; Linux 5.10 "
        "also needs the capability SYS_RESOURCE, which the chart value agent.sysResource adds";
    return error;
  }
  error.reason = "BPFLoadFailed";
  error.message += "\n" + complaints;
  error.remedy = "report this together with the node's `uname -a`";
  return error;
}

// Room for about two seconds of ordinary samples on every CPU, and for several of the largest. It is less
// where that would soon leave no memory for further captures.
uint32_t ring_bytes(const CaptureOptions& options, const memory::Allowance& allowance) {
  constexpr size_t kOrdinarySampleBytes = 8192;
  const size_t wanted =
      size_t{std::thread::hardware_concurrency()} * options.frequency * kOrdinarySampleBytes * 2;
  const bool only_cpu = options.types == std::set{ProfileType::kCpu};
  const size_t affordable = std::bit_floor(allowance.room_for_captures() / (14 + 2 * allowance.captures));
  return std::min(std::bit_ceil(std::clamp(wanted, (only_cpu ? 4 : 8) * kMebibyte, 32 * kMebibyte)),
                  std::max(affordable, 2 * kMebibyte));
}

// What the kernel will charge to the agent: the maps, the programs, and each CPU's buffer of process events.
size_t kernel_bytes(const capture_bpf& bpf) {
  constexpr size_t kEntryOverheadBytes = 80;
  constexpr size_t kBytesForEachCpu = 160 << 10;
  const size_t cpus = std::max(1, libbpf_num_possible_cpus());
  size_t bytes = kMebibyte + std::thread::hardware_concurrency() * kBytesForEachCpu;
  for (const bpf_map* map = nullptr; (map = bpf_object__next_map(bpf.obj, map)) != nullptr;) {
    const bpf_map_type type = bpf_map__type(map);
    const size_t entry = bpf_map__key_size(map) + bpf_map__value_size(map) + kEntryOverheadBytes;
    bytes += bpf_map__max_entries(map) * (type == BPF_MAP_TYPE_RINGBUF        ? 1
                                          : type == BPF_MAP_TYPE_PERCPU_ARRAY ? entry * cpus
                                                                              : entry);
  }
  return bytes;
}

Error no_memory(const memory::Allowance& allowance, size_t needed) {
  return {"AgentMemoryFull",
          fmt::format(
              "the agent has no room for a capture of {} MiB: it uses {} MiB of its limit of {} MiB, for {} "
              "others, and keeps the rest for their results",
              needed / kMebibyte, allowance.used / kMebibyte, allowance.limit / kMebibyte,
              allowance.captures - 1),
          "end other sessions on this node, or raise the chart value agent.resources.limits.memory"};
}

std::string run_iterator(const bpf_link* link) {
  const UniqueFd reader(bpf_iter_create(bpf_link__fd(link)));
  std::string output;
  std::array<char, 32768> chunk;
  while (reader) {
    // The kernel says EAGAIN after very many objects with no output.
    const ssize_t count = read(reader.get(), chunk.data(), chunk.size());
    if (count > 0) output.append(chunk.data(), count);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) break;
  }
  return output;
}

void choose_programs(capture_bpf& bpf, const CaptureOptions& options, bool has_uprobe_links) {
  const bool off_cpu = options.types.contains(ProfileType::kOffCpu);
  const bool alloc = options.types.contains(ProfileType::kAlloc);
  bpf_program__set_autoload(bpf.progs.on_cpu_tick, options.types.contains(ProfileType::kCpu));
  for (bpf_program* program : {bpf.progs.on_switch, bpf.progs.on_wakeup, bpf.progs.survey_threads})
    bpf_program__set_autoload(program, off_cpu);
  bpf_program__set_autoload(bpf.progs.on_allocation, alloc);
  if (has_uprobe_links)
    bpf_program__set_expected_attach_type(bpf.progs.on_allocation,
                                          static_cast<bpf_attach_type>(kUprobeMultiAttachType));
  bpf_map__set_max_entries(bpf.maps.target_trees, kMaxTreeProcesses);
  bpf_map__set_max_entries(bpf.maps.threads, off_cpu ? kMaxThreads : 1);
  bpf_map__set_max_entries(bpf.maps.probe_sites, alloc ? kMaxProbeSites : 1);
  bpf_map__set_max_entries(bpf.maps.allocation_meters, alloc ? kMaxProbeSites / 8 : 1);
}

}  // namespace

Result<std::shared_ptr<Programs>> Programs::load(const CaptureOptions& options) {
  libbpf_set_print(keep_complaint);
  complaints.clear();
  struct stat pid_namespace{};
  if (stat("/proc/self/ns/pid", &pid_namespace) != 0)
    return system_error("cannot find the agent's PID namespace", errno);

  const auto turn = memory::take_turn();
  auto programs = std::make_shared<Programs>();
  const memory::Allowance allowance = memory::measure();
  programs->skeleton_ = {capture_bpf__open(), capture_bpf__destroy};
  capture_bpf* bpf = programs->skeleton_.get();
  if (bpf == nullptr) return refused("cannot open the BPF programs");
  programs->has_uprobe_links = options.types.contains(ProfileType::kAlloc) && kernel_has_uprobe_links();
  choose_programs(*bpf, options, programs->has_uprobe_links);
  const uint32_t ring_size = ring_bytes(options, allowance);
  bpf_map__set_max_entries(bpf->maps.ring, ring_size);
  const size_t needed = kernel_bytes(*bpf);
  if (needed > allowance.room_for_captures() || needed + kLoadingBytes > allowance.room_for_naming())
    return no_memory(allowance, needed);
  programs->claim.add(static_cast<ptrdiff_t>(needed));
  bpf->bss->settings = {
      .pid_namespace = static_cast<uint32_t>(pid_namespace.st_ino),
      .wait_stack_budget = static_cast<uint32_t>(std::max(16, options.frequency / 2)),
      .kernel_stack_bytes = static_cast<uint32_t>(std::max(kKernelStackBytes, getpagesize())),
      .ring_bytes = ring_size};
  if (capture_bpf__load(bpf) != 0) return refused("cannot load the BPF programs");
  if (capture_bpf__attach(bpf) != 0) return refused("cannot attach the BPF programs");

  programs->target_cgroups.fd = bpf_map__fd(bpf->maps.target_cgroups);
  programs->target_trees.fd = bpf_map__fd(bpf->maps.target_trees);
  programs->process_filters.fd = bpf_map__fd(bpf->maps.process_filters);
  programs->go_processes.fd = bpf_map__fd(bpf->maps.go_processes);
  programs->runtime_processes.fd = bpf_map__fd(bpf->maps.runtime_processes);
  programs->thread_contexts.fd = bpf_map__fd(bpf->maps.thread_contexts);
  programs->stack_hints.fd = bpf_map__fd(bpf->maps.stack_hints);
  programs->threads.fd = bpf_map__fd(bpf->maps.threads);
  programs->probe_sites.fd = bpf_map__fd(bpf->maps.probe_sites);
  programs->allocation_meters.fd = bpf_map__fd(bpf->maps.allocation_meters);
  programs->ring_fd = bpf_map__fd(bpf->maps.ring);
  programs->cpu_tick_fd = bpf_program__fd(bpf->progs.on_cpu_tick);
  programs->allocation_fd = bpf_program__fd(bpf->progs.on_allocation);
  return programs;
}

volatile struct settings& Programs::settings() const { return skeleton_->bss->settings; }

void Programs::forget_cgroup_verdicts() const {
  settings().generation = settings().generation + 1;
  // The generation alone would come round again.
  for (volatile __u64& verdict : skeleton_->bss->cgroup_verdicts) verdict = 0;
}

uint64_t Programs::count(counter which) const {
  std::vector<uint64_t> by_cpu(std::max(1, libbpf_num_possible_cpus()));
  const uint32_t key = which;
  bpf_map_lookup_elem(bpf_map__fd(skeleton_->maps.counters), &key, by_cpu.data());
  return std::reduce(by_cpu.begin(), by_cpu.end());
}

std::vector<thread_report> Programs::survey_threads() const {
  const std::string output = run_iterator(skeleton_->links.survey_threads);
  std::vector<thread_report> reports(output.size() / sizeof(thread_report));
  std::copy_n(output.data(), reports.size() * sizeof(thread_report), reinterpret_cast<char*>(reports.data()));
  return reports;
}

std::string Programs::name_kernel_addresses(std::span<const uint64_t> addresses) const {
  auto& shared = *skeleton_->bss;
  std::string names;
  while (!addresses.empty()) {
    shared.kernel_address_count = std::min<size_t>(addresses.size(), KERNEL_NAME_BATCH);
    shared.kernel_addresses_named = 0;
    std::copy_n(addresses.begin(), shared.kernel_address_count, std::begin(shared.kernel_addresses));
    names += run_iterator(skeleton_->links.name_kernel_addresses);
    if (shared.kernel_addresses_named == 0) break;
    addresses = addresses.subspan(shared.kernel_addresses_named);
  }
  return names;
}

}  // namespace podprof::agent
