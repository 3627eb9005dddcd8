#pragma once

#include <chrono>
#include <thread>

#include "node-agent/worker/courier.h"
#include "node-agent/worker/recorder.h"
#include "node-agent/worker/worker.h"

namespace podprof::agent {

// One NodeCapture at work. Destroying it ends the capture and discards what is not stored.
class Job {
 public:
  Job(const api::NodeCapture& capture, const WorkerOptions& options, std::shared_ptr<kube::Client> client,
      SpoolVolume& volume);

  [[nodiscard]] const std::string& uid() const { return uid_; }
  void update(const api::CaptureSpec& spec);
  // Ends the window early and stores it, leaving the run for the next agent to go on with.
  void hand_over();
  void wait_until_stored(kube::Time deadline) const;

 private:
  std::string uid_;
  Desk desk_;
  Recorder recorder_;
  Courier courier_;
  std::jthread courier_thread_;
  std::jthread recorder_thread_;
};

}  // namespace podprof::agent
