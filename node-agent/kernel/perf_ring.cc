#include "node-agent/kernel/perf_ring.h"

#include <atomic>

#include "common/reasons/capture.h"

namespace podprof::agent {

Result<PerfRing> PerfRing::open(const perf_event_attr& attributes, int cpu, size_t bytes) {
  PerfRing ring;
  PODPROF_ASSIGN(ring.event_, open_cpu_event(attributes, cpu));
  ring.pages_ = map_file(ring.fd(), getpagesize() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED);
  if (ring.pages_) return ring;
  if (errno != EPERM) return system_error("cannot map a perf event's buffer", errno);
  return Error{
      reason::kAgentMemoryFull, "the agent may lock no more memory for perf's buffers",
      "end other sessions on this node, add IPC_LOCK to the chart value agent.capabilities, or raise "
      "kernel.perf_event_mlock_kb",
      ErrorKind::kWait};
}

perf_event_mmap_page& PerfRing::control() const {
  return *reinterpret_cast<perf_event_mmap_page*>(pages_.get());
}

const std::vector<Bytes>& PerfRing::peek() {
  records_.clear();
  peeked_until_ = std::atomic_ref(control().data_head).load(std::memory_order_acquire);
  const Bytes ring(pages_.get() + control().data_offset, control().data_size);
  for (uint64_t at = control().data_tail; at < peeked_until_;) {
    // Records are aligned, so a header is never split.
    const size_t size = read_at<perf_event_header>(ring, at % ring.size()).size;
    Bytes record = ring.substr(at % ring.size(), size);
    if (record.size() < size) record = wrapped_.assign(record).append(ring.substr(0, size - record.size()));
    records_.push_back(record);
    at += size;
  }
  return records_;
}

void PerfRing::release() {
  std::atomic_ref(control().data_tail).store(peeked_until_, std::memory_order_release);
}

size_t PerfRing::free_bytes() const {
  return control().data_size - (std::atomic_ref(control().data_head).load() - control().data_tail);
}

}  // namespace podprof::agent
