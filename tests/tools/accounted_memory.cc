// Starts a capture of every type, prints the bytes that the agent counts against its limit, and waits.

#include <fmt/core.h>
#include <unistd.h>

#include "node-agent/capture/capture.h"
#include "node-agent/capture/node_resources.h"

// NOLINTNEXTLINE(bugprone-exception-escape): a failure may end it.
int main() {
  using enum podprof::profile::ProfileType;
  podprof::agent::NodeResources node;
  const auto capture = podprof::agent::Capture::start(
      node, {.types = {kCpu, kOffCpu, kAlloc, kHeap, kGoroutines, kGrowth, kTaskWaits, kWakers}});
  if (!capture) {
    fmt::print(stderr, "{}\n", capture.error().describe());
    return 1;
  }
  fmt::print(stderr, "{}\n", node.memory.measure().used);
  pause();
}
