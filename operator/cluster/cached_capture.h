#pragma once

#include <string>
#include <vector>

#include "common/api/node_capture.h"
#include "operator/cluster/objects.h"

namespace podprof::control {

// A NodeCapture as the operator's cache holds it, one for each node of each run. The bulky parts, which only
// a run's plan reads, are compressed: the targets' labels, the output's addresses, and the tally but for its
// firings.
struct CachedCapture : api::NodeCapture {
  std::string bulk;

  static CachedCapture from_json(const kube::Json& object);
  // With the bulky parts. A spec that is written back must come from here.
  [[nodiscard]] api::NodeCapture whole() const;
};

using CachedCaptures = std::vector<Shared<CachedCapture>>;

}  // namespace podprof::control
