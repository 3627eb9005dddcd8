#include "node-agent/worker/worker.h"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include "common/kube/cache.h"
#include "common/kube/work_queue.h"
#include "common/service/metrics.h"
#include "node-agent/worker/job.h"

namespace podprof::agent {
namespace {

constexpr service::Gauge kCaptures{"podprof_agent_captures", "Unfinished NodeCaptures on this node."};

// Within the 30 s that the kubelet allows.
constexpr Duration kShutdownPatience = std::chrono::seconds(20);

class Worker {
 public:
  Worker(const WorkerOptions& options, std::shared_ptr<kube::Client> client)
      : options_(options),
        client_(std::move(client)),
        volume_(options.spool_directory, options.spool_bytes),
        captures_([this](const auto* before, const auto* after) {
          queue_.add((after != nullptr ? after : before)->meta.key());
        }) {}

  Result<> run(const std::function<void()>& ready, const std::stop_token& stop) {
    const std::jthread watcher = captures_.follow(
        *client_,
        {.resource = api::kNodeCaptures,
         .ns = options_.install_namespace,
         .label_selector = fmt::format("{}={}", api::kNodeLabel, api::node_label_value(options_.node))});
    if (!captures_.wait_until_synced(stop)) return {};
    std::set<std::string> unfinished;
    for (const auto& capture : captures_.with_prefix()) {
      if (!capture->status.finished()) unfinished.insert(capture->meta.uid);
    }
    PODPROF_TRY(volume_.keep_only(unfinished));
    ready();
    queue_.run(std::bind_front(&Worker::reconcile, this), stop);

    const kube::Time deadline = kube::after(kube::now(), kShutdownPatience);
    for (const auto& [key, job] : jobs_) job->hand_over();
    for (const auto& [key, job] : jobs_) job->wait_until_stored(deadline);
    return {};
  }

 private:
  Result<kube::Revisit> reconcile(const std::string& key) {
    const auto capture = captures_.find(key);
    const bool wanted = capture && capture->spec.node_name == options_.node && !capture->status.finished();
    if (const auto job = jobs_.find(key); job != jobs_.end()) {
      if (wanted && job->second->uid() == capture->meta.uid) {
        job->second->update(capture->spec);
        return kube::Revisit();
      }
      jobs_.erase(job);
      malloc_trim(0);  // a resident agent should not keep a finished capture's memory
    }
    if (wanted) jobs_[key] = std::make_unique<Job>(*capture, options_, client_, volume_);
    service::set(kCaptures, static_cast<double>(jobs_.size()));
    return kube::Revisit();
  }

  const WorkerOptions& options_;
  std::shared_ptr<kube::Client> client_;
  SpoolVolume volume_;
  kube::WorkQueue queue_;
  kube::Cache<api::NodeCapture> captures_;
  std::map<std::string, std::unique_ptr<Job>> jobs_;
};

}  // namespace

Result<> run_worker(const WorkerOptions& options, const std::function<void()>& ready,
                    const std::stop_token& stop) {
  PODPROF_ASSIGN(kube::Connection connection, kube::in_cluster_connection());
  PODPROF_ASSIGN(auto client, kube::Client::connect(std::move(connection)));
  return Worker(options, std::move(client)).run(ready, stop);
}

}  // namespace podprof::agent
