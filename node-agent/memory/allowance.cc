#include "node-agent/memory/allowance.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <sstream>

#include "common/base/file.h"
#include "common/base/unique_fd.h"
#include "node-agent/memory/cgroup_limit.h"

namespace podprof::agent::memory {
namespace {

// A pod can be resized while it runs.
constexpr auto kLimitLifetime = std::chrono::seconds(10);

std::atomic<ptrdiff_t> claimed_bytes = 0;
std::atomic<size_t> claims = 0;
std::atomic<bool> was_short = false;
thread_local uint64_t refusals = 0;

size_t current_limit() {
  static std::mutex mutex;
  static std::chrono::steady_clock::time_point expiry;
  static size_t limit = SIZE_MAX;
  const std::lock_guard lock(mutex);
  if (const auto now = std::chrono::steady_clock::now(); now >= expiry) {
    expiry = now + kLimitLifetime;
    limit =
        cgroup_memory_limit(read_file("/proc/self/cgroup").value_or(""), "/sys/fs/cgroup").value_or(SIZE_MAX);
  }
  return limit;
}

size_t anonymous_bytes() {
  static const UniqueFd kSizes(open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  std::array<char, 128> text{};
  if (pread(kSizes.get(), text.data(), text.size() - 1, 0) < 0) return 0;
  size_t mapped = 0;
  size_t resident = 0;
  size_t of_files = 0;
  std::istringstream(text.data()) >> mapped >> resident >> of_files;
  return (resident - of_files) * getpagesize();
}

}  // namespace

Allowance measure() {
  Allowance allowance{.limit = current_limit(), .captures = claims};
  if (allowance.limit != SIZE_MAX) allowance.used = anonymous_bytes() + claimed_bytes;
  was_short = allowance.is_short();
  return allowance;
}

bool is_short() { return was_short; }

bool has_room_to_name(size_t bytes) {
  const bool fits = bytes <= measure().room_for_naming();
  if (!fits) ++refusals;
  return fits;
}

uint64_t naming_refusals() { return refusals; }

Claim::Claim() { ++claims; }

Claim::~Claim() {
  claimed_bytes -= bytes_;
  --claims;
}

void Claim::add(ptrdiff_t bytes) {
  bytes_ += bytes;
  claimed_bytes += bytes;
}

}  // namespace podprof::agent::memory
