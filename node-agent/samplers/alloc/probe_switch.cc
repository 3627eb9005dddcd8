#include "node-agent/samplers/alloc/probe_switch.h"

#include <poll.h>
#include <sys/mman.h>

#include <atomic>

#include "common/base/clock.h"

namespace podprof::agent {
namespace {

constexpr uint64_t kBetweenRemovalsNanos = 200 * kMillisecond;

uint64_t load(__u64& shared) { return std::atomic_ref(shared).load(); }

}  // namespace

Result<std::unique_ptr<ProbeSwitch>> ProbeSwitch::start(const bpf_map* meters, const bpf_map* overruns) {
  auto started = std::make_unique<ProbeSwitch>();
  const auto on_overrun = [](void* context, void* slot, size_t /*size*/) {
    auto& self = *static_cast<ProbeSwitch*>(context);
    const std::lock_guard lock(self.mutex_);
    self.close_if_overrun(*static_cast<const uint32_t*>(slot));
    return 0;
  };
  started->meters_ =
      map_file(bpf_map__fd(meters), kSlots * sizeof(allocation_meter), PROT_READ | PROT_WRITE, MAP_SHARED);
  started->overruns_.reset(ring_buffer__new(bpf_map__fd(overruns), on_overrun, started.get(), nullptr));
  if (!started->meters_ || !started->overruns_) return system_error("cannot read the probes' meters", errno);
  started->watcher_ = std::thread(&ProbeSwitch::watch, started.get());
  return started;
}

ProbeSwitch::~ProbeSwitch() {
  eventfd_write(stop_.get(), 1);
  if (watcher_.joinable()) watcher_.join();
  setter_.wait_for_setting();
  while (!probes_.empty()) close_probes(probes_.begin()->first, false);
}

void ProbeSwitch::watch() {
  std::array<pollfd, 2> sources{{{.fd = stop_.get(), .events = POLLIN},
                                 {.fd = ring_buffer__epoll_fd(overruns_.get()), .events = POLLIN}}};
  while (sources[0].revents == 0) {
    poll(sources.data(), sources.size(), -1);
    ring_buffer__poll(overruns_.get(), 0);
  }
}

allocation_meter& ProbeSwitch::meter(uint32_t slot) const {
  return reinterpret_cast<allocation_meter*>(meters_.get())[slot];
}

probe_counts ProbeSwitch::counts(uint32_t slot) const {
  probe_counts& shared = meter(slot).counts;
  return {load(shared.cost_nanos), load(shared.hits),      load(shared.sleeps),
          load(shared.timed_hits), load(shared.gap_nanos), load(shared.timed_trap_nanos)};
}

uint64_t ProbeSwitch::overrun_time(uint32_t slot) const { return load(meter(slot).overrun_time); }

void ProbeSwitch::renew(uint32_t slot, uint64_t allowance_nanos) {
  allocation_meter& shared = meter(slot);
  const std::lock_guard lock(mutex_);
  std::atomic_ref(shared.generation).fetch_add(1);
  std::atomic_ref(shared.cost_limit) = load(shared.counts.cost_nanos) + allowance_nanos;
  std::atomic_ref(shared.overrun_time) = 0;
}

void ProbeSwitch::extend(uint32_t slot, uint64_t allowance_nanos) {
  allocation_meter& shared = meter(slot);
  std::atomic_ref(shared.cost_limit) =
      std::max(load(shared.cost_limit), load(shared.counts.cost_nanos) + allowance_nanos);
}

// Whenever a link closes, the kernel takes its breakpoints out of each process that has no other link for
// them. So one link for each file will do, and it can be the agent's own.
void ProbeSwitch::begin_round() {
  setter_.begin_round();
  const uint64_t now = monotonic_nanos();
  // Every other turn is left to the probes that are wanted.
  if (!is_ready() || std::exchange(has_just_removed_, false) || inherited_.empty() || now < next_removal_)
    return;
  has_just_removed_ = true;
  next_removal_ = now + kBetweenRemovalsNanos;
  std::vector<WantedProbes> wanted;
  for (auto& [binary, probes] : std::exchange(inherited_, {})) wanted.push_back(std::move(probes));
  setter_.set(std::move(wanted),
              [this](std::vector<SetProbe> probes) { setter_.close(std::move(probes), false); });
}

void ProbeSwitch::remove_inherited(WantedProbes probes) {
  if (!probes.as_link || probes.offsets.empty()) return;  // the kernel does it for perf events
  probes.pid = getpid();
  const Binary* binary = probes.binary.get();
  inherited_.try_emplace(binary, std::move(probes));
}

ProbeSetter::Setting ProbeSwitch::put_in(uint32_t slot, std::vector<WantedProbes> wanted) {
  return setter_.set(std::move(wanted),
                     [this, slot, before = times_taken_out_.at(slot)](std::vector<SetProbe> probes) {
                       const std::lock_guard lock(mutex_);
                       if (times_taken_out_.at(slot) != before) {
                         setter_.close(std::move(probes), true);
                         return;
                       }
                       std::ranges::move(probes, std::back_inserter(probes_[slot]));
                       close_if_overrun(slot);  // they may have used their allowance already
                     });
}

void ProbeSwitch::take_out(uint32_t slot, bool at_once) {
  const std::lock_guard lock(mutex_);
  ++times_taken_out_.at(slot);
  close_probes(slot, at_once || overrun_time(slot) != 0);
}

void ProbeSwitch::close_if_overrun(uint32_t slot) {
  if (overrun_time(slot) != 0) close_probes(slot, true);
}

void ProbeSwitch::close_probes(uint32_t slot, bool at_once) {
  if (const auto held = probes_.extract(slot)) setter_.close(std::move(held.mapped()), at_once);
}

}  // namespace podprof::agent
