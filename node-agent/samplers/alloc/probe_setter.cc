#include "node-agent/samplers/alloc/probe_setter.h"

#include <fmt/core.h>

#include <thread>

#include "common/base/clock.h"
#include "node-agent/samplers/alloc/uprobe.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

// The ring fills meanwhile.
constexpr uint64_t kMostWaitedNanos = 200 * kMillisecond;
// At the limit of threads, the work is done by whoever waits for it.
constexpr std::launch kOnAThread = std::launch::async | std::launch::deferred;

// The agent's own mapping names the very file, even if it is deleted or out of reach by any other path.
std::string path_of(const Binary& binary) {
  const Bytes image = binary.elf().image();
  const auto start = reinterpret_cast<uintptr_t>(image.data());
  const auto page = static_cast<uintptr_t>(getpagesize());
  return fmt::format("/proc/self/map_files/{:x}-{:x}", start,
                     start + (image.size() + page - 1) / page * page);
}

void sleep_until(uint64_t time) {
  std::this_thread::sleep_until(std::chrono::steady_clock::time_point(std::chrono::nanoseconds(time)));
}

}  // namespace

bool ProbeSetter::is_ready() {
  const std::lock_guard lock(mutex_);
  return waited_nanos_ < kMostWaitedNanos / 2 && pace_.allows_setting(monotonic_nanos()) &&
         !is_under_way(setting_);
}

ProbeSetter::Setting ProbeSetter::set(std::vector<WantedProbes> wanted, Keep keep) {
  const uint64_t start = monotonic_nanos();
  setting_ = std::async(kOnAThread, [this, wanted = std::move(wanted), keep = std::move(keep)]() mutable {
    return set_now(std::move(wanted), keep);
  });
  if (setting_.wait_for(std::chrono::nanoseconds(kMostWaitedNanos - waited_nanos_)) ==
      std::future_status::deferred)
    setting_.wait();
  waited_nanos_ += monotonic_nanos() - start;
  return setting_;
}

ProbeSetter::Outcome ProbeSetter::set_now(std::vector<WantedProbes> wanted, const Keep& keep) {
  std::unique_lock lock(mutex_);
  const uint64_t start = pace_.last_closing();
  lock.unlock();
  sleep_until(start);
  Outcome outcome;
  for (WantedProbes& each : wanted) {
    const uint64_t cpu_before = thread_cpu_nanos();
    Result<std::vector<UniqueFd>> attached = attach_uprobes(
        each.program_fd, each.as_link, path_of(*each.binary), each.offsets, each.pid, each.on_return);
    const uint64_t cost = thread_cpu_nanos() - cpu_before;
    cpu_nanos_ += cost;
    lock.lock();
    pace_.spend(monotonic_nanos(), cost);
    lock.unlock();
    outcome.errors.push_back(attached ? std::nullopt : std::optional(attached.error()));
    if (!attached) continue;
    std::vector<SetProbe> probes;
    for (UniqueFd& descriptor : *attached) probes.push_back({std::move(descriptor), cost / attached->size()});
    keep(std::move(probes));
  }
  outcome.time = monotonic_nanos();
  return outcome;
}

void ProbeSetter::wait_for_setting() const {
  if (setting_.valid()) setting_.wait();
}

void ProbeSetter::close(std::vector<SetProbe> probes, bool at_once) {
  const std::lock_guard lock(mutex_);
  const uint64_t now = monotonic_nanos();
  // Each on its own thread, as a closing goes on to block for tens of milliseconds.
  for (SetProbe& probe : probes) {
    if (at_once) pace_.spend(now, probe.cost_nanos);
    const uint64_t start = at_once ? now : pace_.plan_closing(now, probe.cost_nanos);
    closings_.push_back(
        std::async(kOnAThread, [this, start, descriptor = std::move(probe.descriptor)]() mutable {
          sleep_until(start);
          const uint64_t cpu_before = thread_cpu_nanos();
          descriptor.reset();
          cpu_nanos_ += thread_cpu_nanos() - cpu_before;
        }));
  }
  std::erase_if(closings_, std::not_fn(is_under_way<std::future<void>>));
}

}  // namespace podprof::agent
