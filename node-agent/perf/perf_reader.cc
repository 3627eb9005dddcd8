#include "node-agent/perf/perf_reader.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "common/base/file.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

constexpr size_t kLeastRingBytes = 128 << 10;
constexpr size_t kWakeAtBytes = kMebibyte;
constexpr size_t kMaxBatchBytes = 16 * kMebibyte;
constexpr size_t kBytesBesideStack = 4 << 10;  // a sample's registers and call chain, at most
constexpr double kDecay = 0.99;

// A thread's change of name is a record in the ring of the CPU that it runs on.
void write_records_on(const std::set<int>& cpus) {
  for (const int cpu : cpus) {
    cpu_set_t only{};
    CPU_SET(cpu, &only);
    if (sched_setaffinity(0, sizeof(only), &only) == 0) pthread_setname_np(pthread_self(), "perf-losses");
  }
}

}  // namespace

PerfReader::PerfReader(uint64_t period_nanos)
    : period_nanos_(period_nanos),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      stop_(eventfd(0, EFD_CLOEXEC)),
      wake_(eventfd(0, EFD_CLOEXEC)) {}

PerfReader::~PerfReader() {
  thread_.request_stop();
  eventfd_write(stop_.get(), 1);
}

// A quarter of a second, as the thread may have to wait for a CPU.
size_t PerfReader::wanted_ring_bytes(int frequency, size_t cpus) {
  const size_t wanted = std::bit_ceil(std::max<size_t>(frequency / 4, 4) * kMaxPerfStackBytes);
  return std::min(wanted, std::max(std::bit_floor(32 * kMebibyte / cpus), 2 * kLeastRingBytes));
}

uint32_t PerfReader::stack_bytes() const { return std::min<size_t>(kMaxPerfStackBytes, ring_bytes_ / 4); }

Result<> PerfReader::open(const std::set<int>& online, size_t ring_bytes) {
  epoll_event interest{.events = EPOLLIN};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, stop_.get(), &interest) != 0)
    return system_error("cannot watch perf events", errno);
  for (ring_bytes_ = ring_bytes;; ring_bytes_ /= 2) {
    Result<> opened = follow_cpus(online);
    if (opened) break;
    if (opened.error().kind != ErrorKind::kWait || ring_bytes_ <= kLeastRingBytes) return opened;
    rings_.clear();
  }
  thread_ = std::jthread(std::bind_front(&PerfReader::run, this));
  return {};
}

Result<> PerfReader::follow_cpus(const std::set<int>& online) {
  const std::lock_guard lock(mutex_);
  return follow_online_cpus(rings_, online, std::bind_front(&PerfReader::open_ring, this));
}

Result<PerfRing> PerfReader::open_ring(int cpu) const {
  PODPROF_ASSIGN(PerfRing ring,
                 PerfRing::open(timer_attributes(period_nanos_, stack_bytes()), cpu, ring_bytes_));
  epoll_event interest{.events = EPOLLIN | EPOLLET};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, ring.fd(), &interest) != 0)
    return system_error("cannot watch a perf event", errno);
  return ring;
}

// What is in the rings was sampled under the targets of before.
bool PerfReader::add(uint32_t id, const LocatedTarget& located) {
  const std::lock_guard lock(mutex_);
  read_rings();
  return tasks_.add(id, located);
}

void PerfReader::remove(uint32_t id, const LocatedTarget& located) {
  const std::lock_guard lock(mutex_);
  read_rings();
  tasks_.remove(id, located);
}

PerfReader::Batch PerfReader::take() {
  const std::lock_guard lock(mutex_);
  read_rings();
  batch_bytes_ = 0;
  return std::exchange(batch_, {});
}

void PerfReader::ask_for_losses() {
  std::unique_lock lock(mutex_);
  read_rings();
  const std::set<int> cpus = std::exchange(overflowed_, {});
  lock.unlock();
  if (!cpus.empty()) std::thread(write_records_on, cpus).join();
}

void PerfReader::run(const std::stop_token& stop) {
  for (uint64_t cpu_before = 0; !stop.stop_requested();) {
    std::array<epoll_event, 64> woken;
    epoll_wait(epoll_.get(), woken.data(), woken.size(), -1);
    const std::lock_guard lock(mutex_);
    read_rings();
    const uint64_t cpu = thread_cpu_nanos();
    batch_.cpu_nanos += cpu - std::exchange(cpu_before, cpu);
  }
}

void PerfReader::read_rings() {
  std::vector<std::pair<Bytes, int>> records;
  for (auto& [cpu, ring] : rings_) {
    for (const Bytes record : ring.peek()) records.emplace_back(record, cpu);
  }
  std::ranges::stable_sort(records, {}, [](const auto& entry) { return place_of(entry.first).time; });
  for (const auto& [record, cpu] : records) handle(record, cpu);
  for (auto& [cpu, ring] : rings_) {
    if (ring.free_bytes() < stack_bytes() + kBytesBesideStack) overflowed_.insert(cpu);
    ring.release();
  }
}

void PerfReader::handle(Bytes record, int cpu) {
  ByteReader reader(record);
  const uint32_t type = reader.read<perf_event_header>().type;
  if (type == PERF_RECORD_SAMPLE) {
    RecentSamples& recent = recent_[cpu];
    recent.all = recent.all * kDecay + 1;
    recent.targets = recent.targets * kDecay + (keep_if_target(record, cpu) ? 1 : 0);
  } else if (type == PERF_RECORD_FORK) {
    const auto [pid, parent_pid, tid] = reader.read<std::array<pid_t, 3>>();
    tasks_.on_fork(parent_pid, pid, tid);
  } else if (type == PERF_RECORD_COMM) {
    tasks_.on_rename(reader.read<std::array<pid_t, 2>>()[1]);
  } else if (type == PERF_RECORD_LOST) {
    const auto lost = static_cast<double>(reader.read<std::array<uint64_t, 2>>()[1]);
    const RecentSamples& recent = recent_[cpu];
    batch_.lost += std::llround(lost * recent.targets / std::max(recent.all, 1.0));
    overflowed_.erase(cpu);
  }
}

bool PerfReader::keep_if_target(Bytes record, int cpu) {
  const RecordPlace place = place_of(record);
  if (place.pid <= 0 || place.tid <= 0) return false;
  const TaskTest::Verdict verdict = tasks_.test(place.pid, place.tid, place.time);
  if (verdict.who.target == 0) return false;
  if (batch_bytes_ > kMaxBatchBytes) {
    ++batch_.lost;
    return true;
  }
  PerfSample& sample = batch_.samples.emplace_back(parse_sample(record));
  sample.record.who = verdict.who;
  sample.record.cpu = cpu;
  batch_bytes_ += sizeof(sample) + sample.stack.size();
  if (verdict.is_first || batch_bytes_ > kWakeAtBytes) eventfd_write(wake_.get(), 1);
  return true;
}

}  // namespace podprof::agent
