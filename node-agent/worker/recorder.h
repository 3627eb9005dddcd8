#pragma once

#include <map>
#include <memory>
#include <set>
#include <stop_token>

#include "node-agent/worker/desk.h"

namespace podprof::agent {

// Drives the capture engine for one NodeCapture and spools its windows. It never waits for the network, so
// windows follow each other with no gap whatever the API server and the store do.
class Recorder {
 public:
  // `earlier` is what an agent before this one reported.
  Recorder(Desk& desk, CaptureOptions options, const api::CaptureStatus& earlier);
  void run(const std::stop_token& stop);

 private:
  // Brings the engine in line with the spec. Fails if it never can be.
  Result<> follow_spec();
  Result<> attach();
  void count_pods(const std::set<std::string>& uids);
  void cut_window();
  void release_engine();
  void finish();
  void publish();
  [[nodiscard]] kube::Time end() const;
  [[nodiscard]] kube::Time window_end_after(kube::Time start) const;

  Desk& desk_;
  CaptureOptions options_;
  api::CaptureSpec spec_;
  Progress progress_;
  std::vector<Parcel> packed_;  // not yet published

  std::unique_ptr<Capture> engine_;
  std::vector<Target> attached_;  // as last given to the engine
  bool recording_ = false;
  kube::Time next_cut_ = kube::Time::max();
  kube::Time next_attempt_ = kube::Time::max();  // at targets that failed
  std::string gap_reason_;                       // for the time before the next window
  std::map<std::string, kube::Time> failing_since_;
  std::map<std::string, std::string> notices_;  // for the current window
  std::set<std::string> counted_pods_;
};

// What the engine is to capture: the containers first, in the spec's order.
std::vector<Target> targets_of(const api::CaptureSpec& spec);

}  // namespace podprof::agent
