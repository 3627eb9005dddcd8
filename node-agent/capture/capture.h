#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "common/base/error.h"
#include "node-agent/recording/window.h"
#include "node-agent/samplers/capture_options.h"
#include "node-agent/targets/found_containers.h"
#include "node-agent/targets/heap_signs.h"

namespace podprof::agent {

struct NodeResources;

// One session's capture on this node, with its own BPF programs or perf events, and its own thread.
// Several may run at once. Each is called from one thread at a time.
class Capture {
 public:
  // Fails with a reason and a remedy when the kernel or the agent's rights do not allow the capture.
  static Result<std::unique_ptr<Capture>> start(NodeResources& node, const CaptureOptions& options);
  virtual ~Capture() = default;

  // Replaces the targets; those that stay are not disturbed. Returns, for each, why it cannot be
  // captured, if it cannot. Passing such a target again tries again.
  virtual std::vector<std::optional<Error>> set_targets(const std::vector<Target>& targets) = 0;

  // Ends the current window and begins the next at the same instant. The first begins with the first target.
  // Samples from followed pods are kept if `label` knows their container.
  virtual Window cut(const LabelContainers& label) = 0;

  // CPU samples taken from this moment on belong to the window after the next cut, however late that comes.
  virtual void plan_cut(std::chrono::system_clock::time_point moment) = 0;

  // How much of the window's room for stacks is used, from 0 to 1.
  virtual double fullness() = 0;

  // What the targets' managed runtimes tell of their heaps, with the counts since the last call.
  virtual HeapsByLabels read_heaps() = 0;

  // What takes its samples: "bpf" or "perf".
  [[nodiscard]] virtual std::string sampler() const { return "bpf"; }
};

}  // namespace podprof::agent
