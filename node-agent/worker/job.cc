#include "node-agent/worker/job.h"

#include <algorithm>

#include "node-agent/worker/pusher.h"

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
         SpoolVolume& volume, Duty duty)
    : uid_(capture.meta.uid),
      install_namespace_(capture.meta.ns),
      client_(std::move(client)),
      desk_(capture, duty, volume),
      recorder_(desk_, options_for(capture, options)),
      courier_(desk_, capture.meta, client_),
      courier_thread_([this](const std::stop_token& stop) { courier_.run(stop); }),
      recorder_thread_([this](const std::stop_token& stop) { recorder_.run(stop); }) {
  start_pushers(capture.spec);
}

void Job::start_pushers(const api::CaptureSpec& spec) {
  for (const api::BackendRef& backend : spec.output.push) {
    pusher_threads_.try_emplace(backend.name, [this, name = backend.name](const std::stop_token& stop) {
      Pusher(desk_, name, client_, install_namespace_).run(stop);
    });
  }
}

bool Job::can_follow(const api::NodeCapture& capture) const {
  return capture.meta.uid == uid_ && desk_.read([&](const Desk::State& state) {
    const kube::Time agreed = state.earlier.hand_over_time;
    return state.duty != Duty::kStandingBy || agreed == kube::kNoTime ||
           agreed == capture.status.hand_over_time;
  });
}

void Job::update(const api::NodeCapture& capture, Duty duty) {
  desk_.change([&](Desk::State& state) {
    state.spec = capture.spec;
    if (state.duty == Duty::kStandingBy) state.earlier = capture.status;
    state.duty = duty;
  });
  start_pushers(capture.spec);
}

bool Job::is_set_up() const {
  return desk_.read(
      [](const Desk::State& state) { return state.spec.stop || !state.progress.phase.empty(); });
}

void Job::leave(Duty duty) {
  desk_.change([&](Desk::State& state) {
    state.duty = duty;
    state.spool.bequeath();
  });
}

void Job::wait_until_stored(kube::Time deadline) const {
  desk_.wait(deadline, {}, [](const Desk::State& state) { return state.courier_done; });
}

}  // namespace podprof::agent
