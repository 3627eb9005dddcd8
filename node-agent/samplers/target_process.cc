#include "node-agent/samplers/target_process.h"

#include <algorithm>

#include "common/base/clock.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {

std::optional<TargetProcess> TargetProcess::find(ProcessTable& processes, pid_t pid, uint32_t target) {
  const pid_t tid = is_live_thread(pid) ? pid : live_thread(pid);
  const pid_t inner = inner_pid(pid);
  if (inner == 0 || !is_live_thread(tid)) return std::nullopt;
  Process& process = processes.target(pid, tid);
  process.target = target;
  return TargetProcess{pid,
                       tid,
                       &process,
                       {.target = target,
                        .inner_pid = static_cast<uint32_t>(inner),
                        .executable = std::string(process.name()),
                        .runtime = process.runtime_name(),
                        .service = process.telemetry.service(tid, monotonic_nanos())}};
}

Stack TargetProcess::stack_of(std::span<const uint64_t> addresses) const {
  Stack stack{.thread = labels};
  for (const uint64_t address : addresses) {
    const CodeMapping* mapping = process->space.find(address);
    if (mapping == nullptr || !mapping->binary) {
      const bool is_mark = address == TracedFrame::kRecursionMark;
      stack.frames.push_back(Frame::of(is_mark ? Placeholder::kRecursion : Placeholder::kUnknown));
      continue;
    }
    const std::shared_ptr<CodeSource> names = mapping->binary->names();
    if (std::ranges::count(stack.sources, names) == 0) stack.sources.push_back(names);
    stack.frames.push_back({names.get(), mapping->file_address(address)});
  }
  return stack;
}

const CodeMapping* TargetProcess::go_code() const {
  const std::vector<CodeMapping>& mappings = process->space.mappings();
  const auto found = std::ranges::find_if(
      mappings, [](const CodeMapping& mapping) { return mapping.binary && mapping.binary->go(); });
  return found == mappings.end() ? nullptr : &*found;
}

bool TargetProcess::is_swapped_out() const {
  constexpr uint64_t kMostSwappedBytes = uint64_t{32} << 20;
  return swapped_bytes(tid) > kMostSwappedBytes;
}

}  // namespace podprof::agent
