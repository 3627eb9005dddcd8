// `podprof-agent record` at a rate that users may not ask for, so that one busy CPU gives the samples of
// many.
//
//   dense_record PID HERTZ SECONDS FILE

#include <fmt/core.h>
#include <malloc.h>

#include <string>

#include "node-agent/capture/node_resources.h"
#include "node-agent/record/record.h"

// NOLINTNEXTLINE(bugprone-exception-escape): a wrong argument may end it.
int main(int argc, char** argv) {
  if (argc != 5) return 2;
  ::mallopt(M_ARENA_MAX, 1);  // as the agent does
  podprof::agent::NodeResources node;
  const podprof::Result<> result =
      podprof::agent::record(node, {.capture = {.frequency = std::stoi(argv[2])},
                                    .duration = std::chrono::seconds(std::stoi(argv[3])),
                                    .output = argv[4],
                                    .pid = std::stoi(argv[1])});
  if (!result) fmt::print(stderr, "{}\n", result.error().describe());
  return result ? 0 : 1;
}
