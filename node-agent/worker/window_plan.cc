#include "node-agent/worker/window_plan.h"

namespace podprof::agent {

using kube::Time;

Time WindowPlan::cut_after(Time start) const {
  Time next = kube::after(start, length);
  if (on_the_clock) {
    const auto step = std::chrono::duration_cast<Time::duration>(length);
    next = Time(((start + kShortestWindow).time_since_epoch() / step + 1) * step);
  }
  return next + kShortestWindow >= end ? Time::max() : next;
}

Time WindowPlan::next_cut(Time planned, Time now) const {
  // Counting from the planned moment keeps windows from drifting, unless we have fallen behind.
  const Time next = cut_after(planned);
  return next > now + kShortestWindow ? next : cut_after(now);
}

}  // namespace podprof::agent
