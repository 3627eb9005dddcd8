#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/api/results.h"
#include "common/profile/quality.h"
#include "common/profile/throttling.h"

namespace podprof::api {

// A summary of results that adds up over windows and nodes, and stays small however much is added.
struct Tally {
  static constexpr size_t kMaxFunctions = 30;  // three times what a session shows, so that sums rank well
  static constexpr size_t kMaxProcesses = 20;
  static constexpr size_t kMaxArtifacts = 20;
  static constexpr size_t kMaxGaps = 10;
  static constexpr size_t kMaxFirings = 20;
  static constexpr size_t kMaxFindings = 3;
  static constexpr size_t kMaxNotices = 48;  // more than there are reasons, since a phase may depend on any

  profile::Quality quality;
  // In the unit of the profile's default sample type. Weeks of nanoseconds on many nodes overflow an integer.
  double total_value = 0;
  std::map<std::string, double> self_values;  // the hottest functions
  std::vector<Process> processes;             // busiest first
  int64_t artifact_count = 0;
  int64_t artifact_bytes = 0;
  std::vector<Artifact> artifacts;  // the latest, oldest first
  int64_t gap_micros = 0;
  std::vector<Gap> gaps;  // likewise
  std::vector<PushTally> pushes;
  profile::Throttling throttling;
  int64_t oom_kills = 0;
  int64_t firing_count = 0;
  std::vector<Firing> firings;    // the latest, oldest first
  std::vector<Finding> findings;  // the weightiest first

  // Leaves the lists unbounded, so that nothing is cut until all is added.
  Tally& operator+=(const Tally& other);
  void add_gaps(const std::vector<Gap>& more);
  void trim();
  // Only those that lose nothing by it while the tallies of other nodes are still to be added.
  void trim_lists();
  // Name and value, hottest first.
  [[nodiscard]] std::vector<std::pair<std::string, double>> hottest(size_t count) const;
  bool operator==(const Tally&) const = default;
};

}  // namespace podprof::api
