#include "node-agent/symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <chrono>
#include <mutex>

namespace podprof::agent {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Naming holds up a window's upload, so a server that is down is not asked about every file in turn.
constexpr auto kMaxWait = 15s;
constexpr auto kPauseAfterTimeout = 2min;

thread_local Clock::time_point deadline;

// Loaded on first use: with curl and its TLS stack it would double the agent's start-up cost for everyone
// else.
template <typename Function>
Function* library_function(const char* name) {
  static void* const kLibrary = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
  return kLibrary != nullptr ? reinterpret_cast<Function*>(dlsym(kLibrary, name)) : nullptr;
}

#define DEBUGINFOD(function) library_function<decltype(debuginfod_##function)>("debuginfod_" #function)

int is_overdue(debuginfod_client* /*client*/, long /*done*/, long /*total*/) {
  return Clock::now() > deadline ? 1 : 0;
}

}  // namespace

std::optional<FoundFile> fetch_debug_file(const std::string& build_id) {
  static std::mutex mutex;
  static Clock::time_point paused_until;
  const std::lock_guard lock(mutex);
  if (DEBUGINFOD(begin) == nullptr || Clock::now() < paused_until) return std::nullopt;
  const std::unique_ptr<debuginfod_client, decltype(&debuginfod_end)> client(DEBUGINFOD(begin)(),
                                                                             DEBUGINFOD(end));
  if (!client) return std::nullopt;
  deadline = Clock::now() + kMaxWait;
  DEBUGINFOD(set_progressfn)(client.get(), is_overdue);
  UniqueFd file(DEBUGINFOD(find_debuginfo)(
      client.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, nullptr));
  if (Clock::now() > deadline) paused_until = Clock::now() + kPauseAfterTimeout;
  return FoundFile::from_handle(std::move(file));
}

}  // namespace podprof::agent
