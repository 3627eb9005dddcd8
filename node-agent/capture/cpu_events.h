#pragma once

#include <deque>
#include <map>
#include <memory>

#include "common/base/error.h"
#include "common/base/unique_fd.h"
#include "node-agent/processes/process_table.h"

namespace podprof::agent {

// A perf event on each online CPU. It ticks the sampling program, and reports forks, execs, exits and new
// code.
class CpuEvents {
 public:
  // With no program it only reports. `epoll_fd` is woken when a CPU's reports pile up.
  CpuEvents(int program_fd, uint64_t period_nanos, int epoll_fd)
      : program_fd_(program_fd), period_nanos_(period_nanos), epoll_fd_(epoll_fd) {}

  // Follows CPUs that have come or gone since the last call.
  Result<> open_online_cpus();
  void read_events(std::deque<ProcessEvent>& events);

 private:
  struct Unmap {
    size_t size;
    void operator()(char* data) const;
  };
  struct Cpu {
    UniqueFd event;
    std::unique_ptr<char, Unmap> buffer{nullptr, Unmap{0}};
  };

  [[nodiscard]] Result<Cpu> open(int cpu) const;

  int program_fd_;
  uint64_t period_nanos_;
  int epoll_fd_;
  std::string online_;
  std::map<int, Cpu> cpus_;
};

}  // namespace podprof::agent
