#pragma once

#include <map>
#include <memory>
#include <set>
#include <stop_token>

#include "node-agent/worker/desk.h"
#include "node-agent/worker/window_plan.h"

namespace podprof::agent {

// Drives the capture engine for one NodeCapture and spools its windows. It never waits for the network, so
// windows follow each other with no gap whatever the API server and the store do.
//
// Beside a predecessor it samples too, but keeps nothing until the moment that the predecessor announces as
// its last, or until that is gone.
class Recorder {
 public:
  Recorder(Desk& desk, CaptureOptions options) : desk_(desk), options_(std::move(options)) {}
  void run(const std::stop_token& stop);

 private:
  void step();
  void stand_by();
  void take_over();
  void leave();
  void fail(const Error& error);
  void plan_seam(kube::Time moment);
  // Brings the engine in line with the spec. Fails if it never can be.
  Result<> follow_spec();
  Result<> attach();
  void begin_recording(kube::Time now);
  void count_pods(const std::set<std::string>& uids);
  void cut_window();
  void release_engine();
  void finish();
  void publish();
  [[nodiscard]] kube::Time end() const;
  [[nodiscard]] WindowPlan plan() const;

  Desk& desk_;
  CaptureOptions options_;
  api::CaptureSpec spec_;
  api::CaptureStatus earlier_;
  Duty duty_ = Duty::kStandingBy;
  Progress progress_;
  std::vector<Parcel> packed_;  // not yet published

  std::unique_ptr<Capture> engine_;
  bool recording_ = false;
  bool keeping_ = false;                 // what it records is this agent's to store
  kube::Time seam_ = kube::Time::max();  // where the next cut passes the run from one agent to another
  kube::Time window_start_;              // set if the current window began at a seam
  kube::Time spec_time_;                 // when the spec last changed
  api::CaptureSpec attached_spec_;
  kube::Time next_cut_ = kube::Time::max();
  kube::Time next_attempt_ = kube::Time::max();  // at targets that failed
  std::string gap_reason_;                       // for the time before the next window
  std::map<std::string, kube::Time> failing_since_;
  std::map<std::string, std::string> notices_;  // for the current window
  std::set<std::string> counted_pods_;
};

}  // namespace podprof::agent
