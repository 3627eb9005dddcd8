#include "node-agent/samplers/alloc/probe_setter.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/future.h"
#include "node-agent/samplers/alloc/uprobe.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

// The ring fills meanwhile.
constexpr uint64_t kMostWaitedNanos = 200 * kMillisecond;
// Closings that are queued come before a setting, which waits for no more than this.
constexpr uint64_t kShortQueueNanos = 10 * kMillisecond;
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

}  // namespace

ProbeSetter::~ProbeSetter() {
  wait_for_setting();
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_all();
  closer_.join();
}

bool ProbeSetter::is_ready() {
  const std::lock_guard lock(mutex_);
  return waited_nanos_ < kMostWaitedNanos / 2 && pace_.allows_setting(monotonic_nanos()) &&
         to_close_.size() * latest_cost_nanos_ < kShortQueueNanos && !is_under_way(setting_);
}

ProbeSetter::Setting ProbeSetter::set(std::vector<WantedProbes> wanted, Keep keep) {
  const uint64_t start = monotonic_nanos();
  // Named, so that it is copied: a thread that fails to start would take a moved one with it.
  auto work = [this, wanted = std::move(wanted), keep = std::move(keep)]() mutable {
    return set_now(std::move(wanted), keep);
  };
  setting_ = std::async(kOnAThread, work);
  if (setting_.wait_for(std::chrono::nanoseconds(kMostWaitedNanos - waited_nanos_)) ==
      std::future_status::deferred)
    setting_.wait();
  waited_nanos_ += monotonic_nanos() - start;
  return setting_;
}

ProbeSetter::Outcome ProbeSetter::set_now(std::vector<WantedProbes> wanted, const Keep& keep) {
  {
    // A probe that is set earlier could find the one that it replaces still there.
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return to_close_.empty(); });
  }
  Outcome outcome;
  for (WantedProbes& each : wanted) {
    const uint64_t cpu_before = thread_cpu_nanos();
    Result<std::vector<UniqueFd>> attached = attach_uprobes(
        each.program_fd, each.as_link, path_of(*each.binary), each.offsets, each.pid, each.on_return);
    const uint64_t cost = thread_cpu_nanos() - cpu_before;
    spend(cost, each.as_link ? 1 : each.offsets.size());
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

void ProbeSetter::spend(uint64_t cost_nanos, size_t descriptors) {
  cpu_nanos_ += cost_nanos;
  const std::lock_guard lock(mutex_);
  pace_.spend(monotonic_nanos(), cost_nanos);
  latest_cost_nanos_ = cost_nanos / std::max<size_t>(descriptors, 1);
}

void ProbeSetter::close(std::vector<SetProbe> probes, bool at_once) {
  for (SetProbe& probe : probes) {
    if (at_once) {
      begin_closing(std::move(probe.descriptor));
      continue;
    }
    const std::lock_guard lock(mutex_);
    to_close_.push_back(std::move(probe));
    changed_.notify_all();
  }
}

void ProbeSetter::close_in_turn() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return is_ending_ || !to_close_.empty(); });
    if (to_close_.empty()) return;
    SetProbe probe = std::move(to_close_.front());
    const std::chrono::nanoseconds likely_cost(std::min(probe.cost_nanos, 2 * latest_cost_nanos_));
    lock.unlock();
    begin_closing(std::move(probe.descriptor));
    std::this_thread::sleep_for(likely_cost);
    lock.lock();
    to_close_.pop_front();
    changed_.notify_all();
  }
}

// On a thread of its own, as a closing goes on to block for tens of milliseconds.
void ProbeSetter::begin_closing(UniqueFd descriptor) {
  std::future<void> closing = std::async(kOnAThread, [this, descriptor = std::move(descriptor)]() mutable {
    const uint64_t cpu_before = thread_cpu_nanos();
    descriptor.reset();
    spend(thread_cpu_nanos() - cpu_before, 1);
  });
  const std::lock_guard lock(mutex_);
  std::erase_if(closings_, std::not_fn(is_under_way<std::future<void>>));
  closings_.push_back(std::move(closing));
}

}  // namespace podprof::agent
