#pragma once

#include <map>
#include <set>
#include <variant>

#include "node-agent/worker/hand_over.h"
#include "node-agent/worker/spec_targets.h"
#include "node-agent/worker/window_plan.h"

namespace podprof::agent {

// How the recorder is doing.
struct Progress {
  std::string phase;           // empty until it has tried anything; Succeeded or Failed once it is over
  std::optional<Error> error;  // why it waits or has failed
  kube::Time start_time;
  int64_t pods = 0;
  std::string sampler;        // while there is a capture
  kube::Time window_end;      // when the window under way is due, unless it is the last
  kube::Time hand_over_time;  // when it stops for a successor
  bool handed_over = false;   // it has stopped for the agent's shutdown

  [[nodiscard]] bool over() const { return phase == api::phase::kSucceeded || phase == api::phase::kFailed; }
  [[nodiscard]] bool has_stopped() const { return over() || handed_over; }
};

// What the recorder is to do to its capture.
namespace effect {

struct StartCapture {};  // answered by RecorderMachine::on_started
struct SetTargets {};    // answered by RecorderMachine::on_targets_set
struct PlanCut {
  kube::Time moment;
};
struct DiscardWindow {};
struct SpoolWindow {
  // Both agents of a hand-over give the agreed moment as the edge, so that their windows meet exactly.
  std::optional<kube::Time> start;
  std::optional<kube::Time> end;
  std::string gap_reason;  // for the time before it
  std::map<std::string, std::string> notices;
};
struct SpoolGap {
  kube::Time end;
  std::string reason;
};
struct EndCapture {};

}  // namespace effect

using Effect = std::variant<effect::StartCapture, effect::SetTargets, effect::PlanCut, effect::DiscardWindow,
                            effect::SpoolWindow, effect::SpoolGap, effect::EndCapture>;
// In order. One that is answered comes last.
using Effects = std::vector<Effect>;

// Decides when one NodeCapture's capture starts, follows its targets, is cut into windows, and ends or is
// handed over. It has no clock and does no I/O.
class RecorderMachine {
 public:
  struct Inputs {
    api::CaptureSpec spec;
    api::CaptureStatus earlier;  // the last that other agents reported
    Role role = Role::kStandby;
    kube::Time first_spooled;  // the start of the oldest window in the spool
    bool cut_now = false;      // the window is filling up, or a flight recorder wants it
  };

  // Call when an input has changed, and at the deadline.
  Effects update(Inputs inputs, kube::Time now);
  Effects on_started(const Result<>& outcome, kube::Time now);
  // `errors` has an entry for each of the wanted targets.
  Effects on_targets_set(const SpecTargets& wanted, const std::vector<std::optional<Error>>& errors,
                         kube::Time now);

  [[nodiscard]] kube::Time deadline() const;
  [[nodiscard]] const Inputs& inputs() const { return inputs_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }

 private:
  void stand_by();
  void take_over();
  void rest();
  void fail(const Error& error);
  void finish();
  void leave();
  // The last step of every update that goes on.
  Effects conclude();
  Result<> follow_targets(const SpecTargets& wanted, const std::vector<std::optional<Error>>& errors);
  // Returns whether a container that has ended was followed while it ran.
  bool note_new_containers();
  void count_pods(const std::set<std::string>& uids);
  void begin_recording();
  void plan_hand_over(kube::Time moment);
  void cut_window();
  void end_capture();
  [[nodiscard]] kube::Time end() const;
  [[nodiscard]] WindowPlan plan() const;

  Inputs inputs_;
  kube::Time now_;
  Effects effects_;
  Progress progress_;

  bool has_capture_ = false;
  bool recording_ = false;
  bool keeping_ = false;                      // what it records is this agent's to store
  kube::Time hand_over_ = kube::Time::max();  // where the next cut passes the run to another agent
  std::optional<kube::Time> window_start_;    // if the current window began at a hand-over
  kube::Time spec_time_;                      // when the spec last changed
  kube::Time next_cut_ = kube::Time::max();
  kube::Time next_attempt_ = kube::Time::max();  // at a capture or at targets that failed
  bool targets_are_current_ = false;
  std::string gap_reason_;  // for the time before the next window
  std::map<std::string, kube::Time> failing_since_;
  std::map<std::string, std::string> notices_;  // for the current window
  std::set<std::string> counted_pods_;
  std::map<std::string, kube::Time> followed_since_;  // by the pod's UID
  std::set<std::string> known_containers_;
};

}  // namespace podprof::agent
