#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "node-agent/targets/heap_signs.h"
#include "node-agent/vitals/cgroup_files.h"

namespace podprof::agent {

struct ContainerReading {
  std::string id;
  profile::VitalSigns signs;
  int64_t oom_kills = 0;
};

// Gathers containers' vital signs for the window under way. Times are nanoseconds since the Unix epoch. For
// one thread at a time.
class VitalsMonitor {
 public:
  [[nodiscard]] bool follows(const std::string& id) const { return followed_.contains(id); }
  [[nodiscard]] bool follows_any() const { return !followed_.empty(); }
  void follow(const std::string& id, const Labels& labels, CgroupFiles files, int64_t now);
  void keep_only(const std::set<std::string>& ids);

  // What each has done since the last call.
  std::vector<ContainerReading> read(int64_t now, const HeapsByLabels& heaps = {});
  void add_event(const std::string& id, const Labels& labels, profile::ContainerEvent event);
  // Ends the window.
  std::vector<profile::ContainerVitals> take();

 private:
  struct Followed {
    Labels labels;
    CgroupFiles files;
    CgroupCounters last;
  };

  profile::ContainerVitals& vitals_of(const std::string& id, const Labels& labels);

  std::map<std::string, Followed> followed_;
  std::map<std::string, profile::ContainerVitals> window_;
};

}  // namespace podprof::agent
