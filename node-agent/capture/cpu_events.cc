#include "node-agent/capture/cpu_events.h"

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <mutex>
#include <set>
#include <sstream>

#include "common/base/file.h"
#include "common/base/unique_mapping.h"

namespace podprof::agent {
namespace {

using Kind = ProcessEvent::Kind;

constexpr size_t kBufferBytes = 128 << 10;  // about a thousand events
constexpr uint32_t kWakeAtBytes = 16 << 10;
constexpr size_t kMaxWaitingEvents = 20'000;  // for one capture

// "0-3,8".
std::set<int> parse_cpu_list(const std::string& text) {
  std::set<int> cpus;
  std::istringstream list(text);
  for (int first = 0; list >> first; list.ignore()) {
    int last = first;
    if (list.peek() == '-') list.ignore() >> last;
    for (int cpu = first; cpu <= last; ++cpu) cpus.insert(cpu);
  }
  return cpus;
}

Error open_error(int errno_value) {
  Error error = system_error("cannot open a perf event", errno_value);
  if (errno_value != EACCES && errno_value != EPERM) return error;
  const std::string level = read_file("/proc/sys/kernel/perf_event_paranoid").value_or("unknown");
  error.reason = "PerfEventsRestricted";
  error.message += fmt::format(" (kernel.perf_event_paranoid is {})", level.substr(0, level.find('\n')));
  error.remedy =
      "above level 2, Debian and Ubuntu demand the capability SYS_ADMIN: set the chart value agent.sysAdmin, "
      "or lower that sysctl to 2";
  return error;
}

std::optional<ProcessEvent> parse_record(Bytes record) {
  ByteReader reader(record);
  const auto header = reader.read<perf_event_header>();
  ProcessEvent event{.time = read_at<uint64_t>(record, record.size() - sizeof(uint64_t)),
                     .pid = reader.read<pid_t>(),
                     .other = reader.read<pid_t>()};
  if (header.type == PERF_RECORD_LOST) return ProcessEvent{.kind = Kind::kEventsLost, .time = event.time};
  if (event.pid <= 0) return std::nullopt;  // outside the agent's PID namespace
  if (header.type == PERF_RECORD_MMAP2) {
    const auto [start, size, offset, device, inode, generation, protection] =
        reader.read<std::array<uint64_t, 7>>();
    event.mapping = {.start = start,
                     .end = start + size,
                     .offset = offset,
                     .inode = inode,
                     .path = std::string(reader.read_string())};
  } else if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    event.kind = Kind::kExec;
  } else if ((header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) &&
             reader.read<pid_t>() == event.pid) {
    event.kind = header.type == PERF_RECORD_FORK ? Kind::kFork : Kind::kExit;
  } else {
    return std::nullopt;
  }
  return event;
}

Result<UniqueFd> open_event(perf_event_attr attributes, int cpu) {
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.size = sizeof(perf_event_attr);
  attributes.exclude_idle = 1;
  UniqueFd event(
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event) return open_error(errno);
  return event;
}

Result<UniqueFd> open_ticks(int cpu, int program_fd, uint64_t period_nanos) {
  PODPROF_ASSIGN(
      UniqueFd event,
      open_event({.config = PERF_COUNT_SW_CPU_CLOCK, .sample_period = period_nanos, .disabled = 1}, cpu));
  if (ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, program_fd) != 0 ||
      ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0) != 0)
    return system_error("cannot set up a perf event", errno);
  return event;
}

}  // namespace

// One CPU's reports, which all captures share. Their buffers count as locked memory, of which the kernel
// allows 516 KB a CPU.
class CpuEvents::Reports {
 public:
  static Result<std::shared_ptr<Reports>> of(int cpu) {
    static std::mutex mutex;
    static std::map<int, std::weak_ptr<Reports>> all;
    const std::lock_guard lock(mutex);
    std::shared_ptr<Reports> reports = all[cpu].lock();
    if (reports && !reports->went_offline) return reports;
    reports = std::make_shared<Reports>();
    PODPROF_TRY(reports->open(cpu));
    all[cpu] = reports;
    return reports;
  }

  [[nodiscard]] int fd() const { return event_.get(); }

  // It gets the events from now on, for as long as it lives.
  std::shared_ptr<Inbox> add_inbox() {
    const std::lock_guard lock(mutex_);
    deliver();
    auto inbox = std::make_shared<Inbox>();
    inboxes_.push_back(inbox);
    return inbox;
  }

  void read(Inbox& inbox, std::deque<ProcessEvent>& events) {
    const std::lock_guard lock(mutex_);
    deliver();
    std::ranges::move(std::exchange(inbox, {}), std::back_inserter(events));
  }

  std::atomic<bool> went_offline = false;

 private:
  Result<> open(int cpu) {
    PODPROF_ASSIGN(event_, open_event({.config = PERF_COUNT_SW_DUMMY,
                                       .sample_period = 1,
                                       .sample_type = PERF_SAMPLE_TIME,
                                       .mmap = 1,
                                       .comm = 1,
                                       .task = 1,
                                       .watermark = 1,
                                       .sample_id_all = 1,
                                       .mmap2 = 1,
                                       .comm_exec = 1,
                                       .use_clockid = 1,
                                       .wakeup_watermark = kWakeAtBytes,
                                       .clockid = CLOCK_MONOTONIC},
                                      cpu));
    // Other programs may have left little of it.
    const auto page = static_cast<size_t>(getpagesize());
    for (size_t size = kBufferBytes; size >= page && !buffer_; size /= 2)
      buffer_ = map_file(fd(), page + size, PROT_READ | PROT_WRITE, MAP_SHARED);
    if (!buffer_) return system_error("cannot map a perf event's buffer", errno);
    return {};
  }

  void deliver() {
    std::erase_if(inboxes_, [](const std::weak_ptr<Inbox>& inbox) { return inbox.expired(); });
    auto& control = *reinterpret_cast<perf_event_mmap_page*>(buffer_.get());
    const uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
    const uint64_t size = head - control.data_tail;
    if (size == 0) return;
    const Bytes ring(buffer_.get() + control.data_offset, control.data_size);
    std::string records(ring.substr(control.data_tail % ring.size(), size));
    records += ring.substr(0, size - records.size());
    std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
    for (Bytes rest = records; !rest.empty();) {
      const uint16_t record_size = read_at<perf_event_header>(rest, 0).size;
      if (const std::optional<ProcessEvent> event = parse_record(rest.substr(0, record_size)))
        deliver(*event);
      rest = from(rest, record_size);
    }
  }

  void deliver(const ProcessEvent& event) {
    for (const std::weak_ptr<Inbox>& each : inboxes_) {
      const std::shared_ptr<Inbox> inbox = each.lock();
      if (!inbox) continue;
      if (inbox->size() < kMaxWaitingEvents) {
        inbox->push_back(event);
      } else {
        inbox->back() = {.kind = Kind::kEventsLost, .time = event.time};
      }
    }
  }

  UniqueFd event_;
  UniqueMapping buffer_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Inbox>> inboxes_;
};

Result<CpuEvents::Cpu> CpuEvents::open(int cpu) const {
  Cpu opened;
  PODPROF_ASSIGN(opened.reports, Reports::of(cpu));
  opened.inbox = opened.reports->add_inbox();
  if (program_fd_ >= 0) {
    PODPROF_ASSIGN(opened.ticks, open_ticks(cpu, program_fd_, period_nanos_));
  }
  epoll_event interest{.events = EPOLLIN | EPOLLET};
  if (epoll_ctl(epoll_fd_, EPOLL_CTL_ADD, opened.reports->fd(), &interest) != 0 && errno != EEXIST)
    return system_error("cannot watch a perf event", errno);
  return opened;
}

Result<> CpuEvents::open_online_cpus() {
  PODPROF_ASSIGN(std::string list, read_file("/sys/devices/system/cpu/online"));
  if (list == online_) return {};
  const std::set<int> online = parse_cpu_list(list);
  // An event does not outlive its CPU's going offline.
  for (const auto& [number, cpu] : cpus_) {
    if (!online.contains(number)) cpu.reports->went_offline = true;
  }
  std::erase_if(cpus_, [&](const auto& entry) { return !online.contains(entry.first); });
  for (const int cpu : online) {
    if (cpus_.contains(cpu)) continue;
    Result<Cpu> opened = open(cpu);
    if (!opened && opened.error().code != ENODEV) return opened.error();
    if (opened) cpus_.emplace(cpu, *std::move(opened));
  }
  if (cpus_.size() == online.size()) online_ = std::move(list);
  return {};
}

void CpuEvents::read_events(std::deque<ProcessEvent>& events) {
  for (const auto& [number, cpu] : cpus_) cpu.reports->read(*cpu.inbox, events);
}

}  // namespace podprof::agent
