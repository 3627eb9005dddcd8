#include "node-agent/worker/job.h"

#include <algorithm>

namespace podprof::agent {
namespace {

CaptureOptions options_for(const api::NodeCapture& capture, const WorkerOptions& worker) {
  CaptureOptions options = worker.capture;
  options.use_debuginfod = std::ranges::any_of(worker.debuginfod_namespaces, [&](const std::string& ns) {
    return ns == "*" || ns == capture.spec.session.ns;
  });
  return options;
}

}  // namespace

Job::Job(const api::NodeCapture& capture, const WorkerOptions& options, std::shared_ptr<kube::Client> client,
         SpoolVolume& volume)
    : uid_(capture.meta.uid),
      desk_(capture, volume),
      recorder_(desk_, options_for(capture, options), capture.status),
      courier_(desk_, capture, std::move(client)),
      courier_thread_([this](const std::stop_token& stop) { courier_.run(stop); }),
      recorder_thread_([this](const std::stop_token& stop) { recorder_.run(stop); }) {}

void Job::update(const api::CaptureSpec& spec) {
  desk_.change([&](Desk::State& state) { state.spec = spec; });
}

void Job::hand_over() {
  desk_.change([](Desk::State& state) {
    state.shutting_down = true;
    state.spool.bequeath();
  });
}

void Job::wait_until_stored(kube::Time deadline) const {
  desk_.wait(deadline, {}, [](const Desk::State& state) { return state.courier_done; });
}

}  // namespace podprof::agent
