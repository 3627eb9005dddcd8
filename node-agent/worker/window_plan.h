#pragma once

#include "common/base/duration.h"
#include "common/kube/meta.h"

namespace podprof::agent {

// A window shorter than this is joined to its neighbour.
inline constexpr auto kShortestWindow = std::chrono::milliseconds(250);

// When a capture's windows are cut. Time::max() says that the window lasts to the capture's end.
struct WindowPlan {
  Duration length{};
  bool on_the_clock = false;  // cut at multiples of the length, so that all nodes' windows line up
  kube::Time end = kube::Time::max();

  [[nodiscard]] kube::Time cut_after(kube::Time start) const;
  // The cut that follows the one that was due at `planned` and made at `now`.
  [[nodiscard]] kube::Time next_cut(kube::Time planned, kube::Time now) const;
};

}  // namespace podprof::agent
