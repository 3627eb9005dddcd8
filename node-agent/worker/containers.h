#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/api/node_capture.h"
#include "node-agent/targets/found_containers.h"
#include "node-agent/vitals/vitals_monitor.h"

namespace podprof::agent {

// What a recorder knows of its target containers beside their samples: labels, vital signs, starts and exits.
// For the recorder's thread.
class Containers {
 public:
  explicit Containers(std::string cgroup_root) : cgroup_root_(std::move(cgroup_root)) {}

  // Takes note of those that the spec lists, running or ended.
  void learn(const api::CaptureSpec& spec);
  // Reads the running ones' cgroups from now on.
  void follow(const api::CaptureSpec& spec, kube::Time now);
  // Those of the containers that some spec has listed as targets.
  [[nodiscard]] std::map<std::string, Labels> labels_of(
      const std::map<uint32_t, FoundContainer>& found) const;

  [[nodiscard]] kube::Time next_reading() const;
  void read(kube::Time now, const HeapsByLabels& heaps = {});
  // Those since the last call.
  std::vector<ContainerReading> take_readings() { return std::exchange(readings_, {}); }
  void add_firing(const api::Firing& firing);
  // Ends the window, and forgets the containers that had gone before it.
  std::vector<profile::ContainerVitals> take_vitals();

 private:
  struct Known {
    Labels labels;
    bool is_listed = true;
    bool was_listed = true;  // during this window
    bool has_ended = false;
    kube::Time last_oom_kill;
  };

  void learn(const api::CaptureTarget& target);

  std::string cgroup_root_;
  std::map<std::string, Known> known_;  // by bare id
  bool is_first_spec_ = true;
  VitalsMonitor vitals_;
  kube::Time last_reading_;
  std::vector<ContainerReading> readings_;
};

}  // namespace podprof::agent
