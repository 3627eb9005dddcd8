#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "common/base/error.h"
#include "common/base/unique_fd.h"
#include "node-agent/processes/process_table.h"

namespace podprof::agent {

// Perf events on each online CPU. One ticks the sampling program, and one reports forks, execs, exits and new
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
  class Reports;
  using Inbox = std::vector<ProcessEvent>;
  struct Cpu {
    UniqueFd ticks;
    std::shared_ptr<Reports> reports;
    std::shared_ptr<Inbox> inbox;
  };

  [[nodiscard]] Result<Cpu> open(int cpu) const;

  int program_fd_;
  uint64_t period_nanos_;
  int epoll_fd_;
  std::string online_;
  std::map<int, Cpu> cpus_;
};

}  // namespace podprof::agent
