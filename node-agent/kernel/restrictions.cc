#include "node-agent/kernel/restrictions.h"

#include <fmt/core.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "common/reasons/capture.h"

namespace podprof::agent {
namespace {

// Given the errno of a call with invalid arguments. The kernel objects to those before it looks at any right,
// so a refusal is a filter's.
std::optional<Error> seccomp_refusal(std::string_view call, int errno_value) {
  const bool is_refusal = errno_value == EPERM || errno_value == EACCES || errno_value == ENOSYS;
  if (!is_refusal || prctl(PR_GET_SECCOMP) != SECCOMP_MODE_FILTER) return std::nullopt;
  return Error{.reason = reason::kSeccompRestricted,
               .message = fmt::format("the agent's seccomp profile denies {}()", call),
               .remedy = "allow that call, or set the chart value agent.seccompProfile.type to Unconfined"};
}

// Under lockdown the verifier acts as if there were no such helper. Its words changed in Linux 6.10, and
// libbpf, which finds the newer helper missing, falls back to the older.
bool withholds_kernel_reads(std::string_view log) {
  return log.find("unknown func bpf_probe_read") != std::string_view::npos ||
         log.find("cannot use helper bpf_probe_read") != std::string_view::npos;
}

}  // namespace

std::optional<Error> bpf_restriction(std::string_view log) {
  if (withholds_kernel_reads(log)) {
    return Error{.reason = reason::kKernelLockedDown,
                 .message = "the kernel's lockdown mode, confidentiality, keeps BPF from reading its memory",
                 .remedy = "boot the node with lockdown=integrity"};
  }
  syscall(SYS_bpf, -1, nullptr, 0);
  return seccomp_refusal("bpf", errno);
}

std::optional<Error> perf_event_restriction() {
  syscall(SYS_perf_event_open, nullptr, 0, -1, -1, ~0UL);
  return seccomp_refusal("perf_event_open", errno);
}

}  // namespace podprof::agent
