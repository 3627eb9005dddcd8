#include "node-agent/worker/worker.h"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include "common/kube/cache.h"
#include "common/kube/work_queue.h"
#include "common/service/metrics.h"
#include "node-agent/worker/job.h"
#include "node-agent/worker/seat.h"

namespace podprof::agent {
namespace {

constexpr service::Gauge kCaptures{"podprof_agent_captures", "Unfinished NodeCaptures on this node."};

// Within the 30 s that the kubelet allows.
constexpr Duration kShutdownPatience = std::chrono::seconds(20);
constexpr Duration kSeatPollInterval = std::chrono::milliseconds(50);
// How long a predecessor's backlog holds up its replacement. The backlog goes with its pod.
constexpr Duration kBacklogPatience = std::chrono::minutes(15);
constexpr const char* kSeatKey = "";  // in the queue, beside the captures' keys

class Worker {
 public:
  Worker(const WorkerOptions& options, std::shared_ptr<kube::Client> client, Seat seat,
         std::function<void()> ready)
      : options_(options),
        ready_(std::move(ready)),
        seat_(std::move(seat)),
        client_(std::move(client)),
        volume_(options.spool_directory, options.spool_bytes),
        captures_([this](const auto* before, const auto* after) {
          queue_.add((after != nullptr ? after : before)->meta.key());
        }) {}

  Result<> run(const std::stop_token& stop) {
    if (seat_.try_to_take()) duty_ = Duty::kInCharge;
    const std::jthread watcher = captures_.follow(*client_, selection());
    if (!captures_.wait_until_synced(stop)) return {};
    std::set<std::string> unfinished;
    for (const auto& capture : captures_.with_prefix()) {
      if (!capture->status.finished()) unfinished.insert(capture->meta.uid);
    }
    PODPROF_TRY(volume_.keep_only(unfinished));
    if (duty_ == Duty::kInCharge) {
      ready_();
    } else {
      spdlog::info("standing by until this node's other agent has gone");
      queue_.add(kSeatKey);
    }
    queue_.run([&](const std::string& key) { return key == kSeatKey ? stand_by(stop) : reconcile(key); },
               stop);
    if (duty_ == Duty::kStandingBy) return {};

    const kube::Time deadline = kube::after(kube::now(), kShutdownPatience);
    const Duty last_duty = seat_.has_successor() ? Duty::kHandingOver : Duty::kLeaving;
    for (const auto& [key, job] : jobs_) job->leave(last_duty);
    for (const auto& [key, job] : jobs_) job->wait_until_stored(deadline);
    return {};
  }

 private:
  [[nodiscard]] kube::Selection selection() const {
    return {.resource = api::kNodeCaptures,
            .ns = options_.install_namespace,
            .label_selector = fmt::format("{}={}", api::kNodeLabel, api::node_label_value(options_.node))};
  }

  [[nodiscard]] bool is_ours(const api::NodeCapture& capture) const {
    return capture.spec.node_name == options_.node && !capture.status.finished();
  }

  // Readiness is what has the predecessor removed.
  [[nodiscard]] bool could_take_over() const {
    const bool patient = kube::now() < kube::after(start_time_, kBacklogPatience);
    return std::ranges::all_of(captures_.with_prefix(), [&](const auto& capture) {
      const auto job = jobs_.find(capture->meta.key());
      return !is_ours(*capture) ||
             (job != jobs_.end() && job->second->is_set_up() && !(patient && capture->waits_for_store()));
    });
  }

  Result<kube::Revisit> stand_by(const std::stop_token& stop) {
    if (!seat_.try_to_take()) {
      if (could_take_over()) ready_();
      return kube::Revisit(kSeatPollInterval);
    }
    // The watch may not have brought the predecessor's last words yet.
    PODPROF_TRY(
        client_->list(selection(), [&](const kube::Json& object) { captures_.note_written(object); }, stop));
    spdlog::info("taking over");
    duty_ = Duty::kInCharge;
    for (const auto& capture : captures_.with_prefix()) {
      PODPROF_TRY(reconcile(capture->meta.key()));
    }
    ready_();
    return kube::Revisit();
  }

  Result<kube::Revisit> reconcile(const std::string& key) {
    const auto capture = captures_.find(key);
    const bool wanted = capture && is_ours(*capture);
    if (const auto job = jobs_.find(key); job != jobs_.end()) {
      if (wanted && job->second->can_follow(*capture)) {
        job->second->update(*capture, duty_);
        return kube::Revisit();
      }
      jobs_.erase(job);
      malloc_trim(0);  // a resident agent should not keep a finished capture's memory
    }
    if (wanted) jobs_[key] = std::make_unique<Job>(*capture, options_, client_, volume_, duty_);
    service::set(kCaptures, static_cast<double>(jobs_.size()));
    return kube::Revisit();
  }

  const WorkerOptions& options_;
  std::function<void()> ready_;
  Seat seat_;
  Duty duty_ = Duty::kStandingBy;
  const kube::Time start_time_ = kube::now();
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
  PODPROF_ASSIGN(Seat seat, Seat::open());
  return Worker(options, std::move(client), std::move(seat), ready).run(stop);
}

}  // namespace podprof::agent
