#include "node-agent/processes/live_memory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "common/base/clock.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {

LiveMemory::LiveMemory(pid_t tid)
    : file_(open(fmt::format("/proc/{}/mem", tid).c_str(), O_RDONLY | O_CLOEXEC)) {}

bool LiveMemory::read_into(uint64_t address, std::span<char> out) {
  return pread(file_.get(), out.data(), out.size(), static_cast<off_t>(address)) == std::ssize(out);
}

bool RationedMemory::read_into(uint64_t address, std::span<char> out) {
  // That is 100,000 reads or 100 MB a second, and five seconds' worth at once.
  constexpr uint64_t kReadNanos = 10'000;
  constexpr uint64_t kByteNanos = 10;
  constexpr uint64_t kCreditNanos = 5'000'000'000;
  const uint64_t now = monotonic_nanos();
  if (paid_until_ > now + kCreditNanos) return false;
  paid_until_ = std::max(paid_until_, now) + kReadNanos + out.size() * kByteNanos;
  return live_.read_into(address, out);
}

bool StillMemory::read_into(uint64_t address, std::span<char> out) {
  if (pages_.read_into(address, out)) return true;
  std::array<char, 4096> page;
  const uint64_t start = address / page.size() * page.size();
  if (address - start + out.size() > page.size()) return live_.read_into(address, out);
  if (!live_.read_into(start, page)) return false;
  pages_.add(start, {page.data(), page.size()});
  return pages_.read_into(address, out);
}

}  // namespace podprof::agent
