#pragma once

#include <algorithm>

#include "common/kube/json.h"

namespace podprof::kube {

// Whether a pod's or a node's Ready condition holds.
inline bool is_ready(const Json& object) {
  return std::ranges::any_of(at(object, {"status", "conditions"}), [](const Json& condition) {
    return text_at(condition, {"type"}) == "Ready" && text_at(condition, {"status"}) == "True";
  });
}

}  // namespace podprof::kube
