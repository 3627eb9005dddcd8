#pragma once

#include <string>

#include "common/kube/client.h"

namespace podprof::kube {

struct Event {
  bool warning = false;
  std::string reason;
  std::string note;
};

// Shows in `kubectl describe`. Events are best effort, so a failure is only logged.
void record_event(Client& client, const std::string& reporter, const Resource& resource,
                  const ObjectMeta& regarding, const Event& event);

}  // namespace podprof::kube
