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
  // Only there can a session reach into other namespaces.
  if (capture.spec.session.ns != worker.install_namespace) options.tenant = capture.spec.session.ns;
  return options;
}

}  // namespace

Job::Job(const api::NodeCapture& capture, const WorkerOptions& options, std::shared_ptr<kube::Client> client,
         NodeResources& node, SpoolVolume& volume, Role role)
    : uid_(capture.meta.uid),
      install_namespace_(capture.meta.ns),
      client_(std::move(client)),
      shared_(capture, role, volume),
      recorder_(shared_, options_for(capture, options), std::bind_front(Capture::start, std::ref(node)),
                volume, uid_),
      uploader_(shared_, capture.meta, client_),
      uploader_thread_([this](const std::stop_token& stop) { uploader_.run(stop); }),
      recorder_thread_([this](const std::stop_token& stop) { recorder_.run(stop); }) {
  start_pushers(capture.spec);
}

void Job::start_pushers(const api::CaptureSpec& spec) {
  for (const api::BackendRef& backend : spec.output.push) {
    pusher_threads_.try_emplace(backend.name, [this, name = backend.name](const std::stop_token& stop) {
      Pusher(shared_, name, client_, install_namespace_).run(stop);
    });
  }
}

bool Job::can_follow(const api::NodeCapture& capture) const {
  return capture.meta.uid == uid_ && shared_.read([&](const JobState& state) {
    return !is_overtaken(state.role, state.earlier, capture.status);
  });
}

void Job::update(const api::NodeCapture& capture, Role role) {
  shared_.change([&](JobState& state) {
    state.spec = capture.spec;
    if (state.role == Role::kStandby) state.earlier = capture.status;
    state.role = role;
  });
  start_pushers(capture.spec);
}

bool Job::is_set_up() const {
  return shared_.read([](const JobState& state) { return state.spec.stop || !state.progress.phase.empty(); });
}

void Job::leave(Role role) {
  shared_.change([&](JobState& state) {
    state.role = role;
    state.spool.keep_files();
  });
}

void Job::stop() {
  recorder_thread_.request_stop();
  uploader_thread_.request_stop();
  for (auto& [name, thread] : pusher_threads_) thread.request_stop();
}

void Job::wait_until_stored(kube::Time deadline) const {
  shared_.wait(deadline, {}, [](const JobState& state) { return state.uploader_done; });
}

}  // namespace podprof::agent
