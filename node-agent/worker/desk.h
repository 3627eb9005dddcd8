#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>

#include "node-agent/worker/outbox.h"
#include "node-agent/worker/spool.h"

namespace podprof::agent {

// How the recorder is doing.
struct Progress {
  std::string phase;           // empty until it has tried anything; Succeeded or Failed once it is over
  std::optional<Error> error;  // why it waits or has failed
  kube::Time start_time;
  int64_t pods = 0;
  kube::Time hand_over_time;  // when it stops for a successor
  bool handed_over = false;   // it has stopped for the agent's shutdown

  [[nodiscard]] bool over() const { return phase == api::phase::kSucceeded || phase == api::phase::kFailed; }
  [[nodiscard]] bool has_stopped() const { return over() || handed_over; }
};

// Where an agent is in its life.
enum class Duty : uint8_t {
  kStandingBy,  // its predecessor still reports on the node's captures
  kInCharge,
  kHandingOver,  // it is shutting down, and a successor stands by
  kLeaving,      // it is shutting down, and none does
};

// What the threads of one Job share: the worker's, the recorder's, the courier's and the pushers'.
class Desk {
 public:
  struct State {
    api::CaptureSpec spec;
    api::CaptureStatus earlier;  // the last that other agents reported
    Duty duty;
    Spool spool;
    Progress progress;
    std::map<std::string, Outbox> outboxes;  // by backend
    bool courier_done = false;
  };

  Desk(const api::NodeCapture& capture, Duty duty, SpoolVolume& volume)
      : state_{capture.spec, capture.status, duty,
               Spool(volume, capture.meta.uid, capture.status.covered_until)} {}

  template <typename Read>
  auto read(Read&& reader) const {
    const std::scoped_lock lock(mutex_);
    return std::forward<Read>(reader)(state_);
  }

  template <typename Change>
  void change(Change&& changer) {
    const std::scoped_lock lock(mutex_);
    std::forward<Change>(changer)(state_);
    changed_.notify_all();
  }

  // Returns at `deadline`, at `stop`, or when `is_ready` holds for the state.
  template <typename Ready>
  void wait(kube::Time deadline, const std::stop_token& stop, const Ready& is_ready) const {
    const auto span = std::min<kube::Time::duration>(deadline - kube::now(), std::chrono::hours(1));
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, span, [&] { return is_ready(state_); });
  }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable_any changed_;
  State state_;
};

}  // namespace podprof::agent
