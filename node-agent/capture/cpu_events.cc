#include "node-agent/capture/cpu_events.h"

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <set>
#include <sstream>

#include "common/base/file.h"

namespace podprof::agent {
namespace {

using Kind = ProcessEvent::Kind;

constexpr size_t kBufferBytes = 128 << 10;  // about a thousand events
constexpr uint32_t kWakeAtBytes = 16 << 10;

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

}  // namespace

void CpuEvents::Unmap::operator()(char* data) const { munmap(data, size); }

Result<CpuEvents::Cpu> CpuEvents::open(int cpu) const {
  const bool ticks = program_fd_ >= 0;
  perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE,
                             .size = sizeof(perf_event_attr),
                             .config = ticks ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY,
                             .sample_period = period_nanos_,
                             .sample_type = PERF_SAMPLE_TIME,
                             .disabled = 1,
                             .exclude_idle = 1,
                             .mmap = 1,
                             .comm = 1,
                             .task = 1,
                             .watermark = 1,
                             .sample_id_all = 1,
                             .mmap2 = 1,
                             .comm_exec = 1,
                             .use_clockid = 1,
                             .wakeup_watermark = kWakeAtBytes,
                             .clockid = CLOCK_MONOTONIC};
  Cpu opened{UniqueFd(
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)))};
  const int fd = opened.event.get();
  if (fd < 0) return open_error(errno);
  // The buffers count as locked memory, of which several captures at once may leave little.
  const auto page = static_cast<size_t>(getpagesize());
  for (size_t size = kBufferBytes; size >= page && !opened.buffer; size /= 2) {
    void* data = mmap(nullptr, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data != MAP_FAILED) opened.buffer = {static_cast<char*>(data), Unmap{page + size}};
  }
  epoll_event interest{.events = EPOLLIN | EPOLLET};
  if (!opened.buffer || epoll_ctl(epoll_fd_, EPOLL_CTL_ADD, fd, &interest) != 0 ||
      (ticks && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd_) != 0) ||
      ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0) {
    return system_error("cannot set up a perf event", errno);
  }
  return opened;
}

Result<> CpuEvents::open_online_cpus() {
  PODPROF_ASSIGN(std::string list, read_file("/sys/devices/system/cpu/online"));
  if (list == online_) return {};
  const std::set<int> online = parse_cpu_list(list);
  // An event does not outlive its CPU's going offline.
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
  for (auto& [number, cpu] : cpus_) {
    auto& control = *reinterpret_cast<perf_event_mmap_page*>(cpu.buffer.get());
    const uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
    const uint64_t size = head - control.data_tail;
    if (size == 0) continue;
    const Bytes ring(cpu.buffer.get() + control.data_offset, control.data_size);
    std::string records(ring.substr(control.data_tail % ring.size(), size));
    records += ring.substr(0, size - records.size());
    std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
    for (Bytes rest = records; !rest.empty();) {
      const uint16_t record_size = read_at<perf_event_header>(rest, 0).size;
      if (std::optional<ProcessEvent> event = parse_record(rest.substr(0, record_size)))
        events.push_back(*std::move(event));
      rest = from(rest, record_size);
    }
  }
}

}  // namespace podprof::agent
