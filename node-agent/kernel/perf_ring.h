#pragma once

#include <string>
#include <vector>

#include "common/base/unique_mapping.h"
#include "node-agent/elf/byte_reader.h"
#include "node-agent/kernel/perf_event.h"

namespace podprof::agent {

// A perf event of one CPU, and the ring to which the kernel writes its records. For one thread at a time.
class PerfRing {
 public:
  // `bytes` is a power of two. The reason is AgentMemoryFull if they are more than the agent may lock.
  static Result<PerfRing> open(const perf_event_attr& attributes, int cpu, size_t bytes);

  [[nodiscard]] int fd() const { return event_.get(); }
  // The records that are waiting. They stay valid, and keep their room, until `release`.
  const std::vector<Bytes>& peek();
  void release();
  [[nodiscard]] size_t free_bytes() const;

 private:
  [[nodiscard]] perf_event_mmap_page& control() const;

  UniqueFd event_;
  UniqueMapping pages_;
  uint64_t peeked_until_ = 0;
  std::vector<Bytes> records_;
  std::string wrapped_;  // the record that goes round the ring's end
};

}  // namespace podprof::agent
