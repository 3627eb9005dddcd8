#pragma once

#include <sys/types.h>

#include "common/base/unique_fd.h"
#include "node-agent/unwind/memory.h"

namespace podprof::agent {

// A running process's memory. It stays with the program that ran when it was opened, so after an exec, an
// exit or the reuse of the pid, reads fail.
class LiveMemory final : public Memory {
 public:
  // `tid` is any thread that has not ended.
  explicit LiveMemory(pid_t tid);
  bool read_into(uint64_t address, std::span<char> out) override;

 private:
  UniqueFd file_;
};

// The same, for readers that follow a process's own pointers. Past a ration that grows with time reads fail,
// so that no layout of memory can keep the agent busy.
class RationedMemory final : public Memory {
 public:
  explicit RationedMemory(pid_t tid) : live_(tid) {}
  bool read_into(uint64_t address, std::span<char> out) override;

 private:
  LiveMemory live_;
  uint64_t paid_until_ = 0;  // on the monotonic clock
};

// The same for a thread that lies still. Each page is read once.
class StillMemory final : public Memory {
 public:
  explicit StillMemory(pid_t tid) : live_(tid) {}
  bool read_into(uint64_t address, std::span<char> out) override;

 private:
  LiveMemory live_;
  CopiedMemory pages_;
};

}  // namespace podprof::agent
