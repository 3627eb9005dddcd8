#include "node-agent/samplers/alloc/uprobe.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>

#include "common/base/file.h"
#include "common/reasons/capture.h"

namespace podprof::agent {
namespace {

// The link_create part of union bpf_attr, as a uprobe_multi link reads it.
struct LinkAttributes {
  uint32_t program_fd = 0;
  uint32_t unused_target = 0;
  uint32_t attach_type = kUprobeMultiAttachType;
  uint32_t link_flags = 0;
  const char* path = nullptr;
  const uint64_t* offsets = nullptr;
  uint64_t unused_reference_counters = 0;
  uint64_t unused_cookies = 0;
  uint32_t count = 0;
  uint32_t probe_flags = 0;
  uint32_t pid = 0;
  uint32_t padding = 0;
};

UniqueFd create_link(int program_fd, const std::string& path, std::span<const uint64_t> offsets, pid_t pid,
                     bool on_return = false) {
  const LinkAttributes attributes{.program_fd = static_cast<uint32_t>(program_fd),
                                  .path = path.c_str(),
                                  .offsets = offsets.data(),
                                  .count = static_cast<uint32_t>(offsets.size()),
                                  .probe_flags = on_return ? 1U : 0U,
                                  .pid = static_cast<uint32_t>(pid)};
  return UniqueFd(static_cast<int>(syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes))));
}

UniqueFd create_event(int program_fd, const std::string& path, uint64_t offset, pid_t pid, bool on_return) {
  static const std::string kType = read_file("/sys/bus/event_source/devices/uprobe/type").value_or("-1");
  perf_event_attr attributes{.type = static_cast<uint32_t>(std::strtol(kType.c_str(), nullptr, 10)),
                             .size = sizeof(perf_event_attr),
                             .config = on_return ? 1U : 0U};
  attributes.uprobe_path = reinterpret_cast<uintptr_t>(path.c_str());
  attributes.probe_offset = offset;
  UniqueFd event(
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  return event && ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, program_fd) == 0 ? std::move(event) : UniqueFd();
}

Error attach_error(int errno_value) {
  Error error = system_error("cannot probe the allocator", errno_value);
  const bool denied = errno_value == EACCES || errno_value == EPERM;
  error.reason = denied ? reason::kUprobesRestricted : reason::kUprobesUnavailable;
  error.remedy =
      denied ? "before Linux 6.6, probes need the capability SYS_ADMIN: set the chart value agent.sysAdmin"
             : "probes need a kernel built with CONFIG_UPROBE_EVENTS=y";
  return error;
}

}  // namespace

bool kernel_has_uprobe_links() {
  const std::array<bpf_insn, 2> return_zero{
      {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
  const bpf_prog_load_opts options{
      .sz = sizeof(options), .expected_attach_type = static_cast<bpf_attach_type>(kUprobeMultiAttachType)};
  const UniqueFd program(bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "Dual MIT/GPL", return_zero.data(),
                                       return_zero.size(), &options));
  // A kernel that knows the link gets as far as finding that "/" is no file.
  const std::array<uint64_t, 1> offsets{};
  const auto fails_with = [&](pid_t pid, int error) {
    return !create_link(program.get(), "/", offsets, pid) && errno == error;
  };
  // Early ones fired for a process's main thread alone. The fix for that also made a negative pid invalid.
  return program && fails_with(0, EBADF) && fails_with(-1, EINVAL);
}

Result<std::vector<UniqueFd>> attach_uprobes(int program_fd, bool as_link, const std::string& path,
                                             std::span<const uint64_t> offsets, pid_t pid, bool on_return) {
  std::vector<UniqueFd> probes;
  for (const uint64_t offset : as_link ? offsets.first(1) : offsets) {
    UniqueFd probe = as_link ? create_link(program_fd, path, offsets, pid, on_return)
                             : create_event(program_fd, path, offset, pid, on_return);
    if (!probe) return attach_error(errno);
    probes.push_back(std::move(probe));
  }
  return probes;
}

}  // namespace podprof::agent
