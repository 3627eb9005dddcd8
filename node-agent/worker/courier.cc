#include "node-agent/worker/courier.h"

#include <spdlog/spdlog.h>

#include "common/kube/json.h"
#include "common/service/metrics.h"

namespace podprof::agent {
namespace {

namespace phase = api::phase;
using kube::Time;
using std::chrono::seconds;

constexpr service::Counter kStoredBytes{"podprof_agent_stored_bytes_total", "Results stored, by store."};
constexpr service::Counter kFailures{"podprof_agent_upload_failures_total", "Failed uploads, by reason."};
constexpr service::Counter kLost{"podprof_agent_samples_lost_total",
                                 "Samples that are in no result, by cause."};

// How long after a run's end its windows are still tried: long for an outage, short for a refusal.
constexpr auto kOutagePatience = std::chrono::minutes(10);
constexpr auto kRefusalPatience = seconds(10);
// A grant takes milliseconds, unless the budget is spent or the operator is away.
constexpr auto kUsualGrantWait = seconds(5);

Error over_budget(const char* reason, const char* message) {
  return {
      reason, message,
      "set output.store to an object store, profile less, delete old sessions, or ask the administrator to "
      "raise the chart's limits.configMapBytesPerSession and limits.configMapBytesTotal"};
}

// What a status shows of it.
auto gist(const Progress& progress) {
  return std::tuple(progress.phase, progress.pods, progress.handed_over,
                    progress.error.value_or(Error{}).message);
}

int64_t config_map_cost(const Manifest& manifest) {
  int64_t cost = 0;
  for (const int64_t bytes : manifest.part_bytes) cost += store::config_map_cost(bytes);
  return cost;
}

}  // namespace

Courier::Courier(Desk& desk, const api::NodeCapture& capture, std::shared_ptr<kube::Client> client)
    : desk_(desk),
      meta_(capture.meta),
      client_(std::move(client)),
      status_(capture.status),
      reported_(capture.status) {}

Courier::View Courier::look() const {
  return desk_.read([](const Desk::State& state) {
    const size_t spooled = state.spool.size();
    return View{state.spec, state.progress, spooled, spooled > 0 ? state.spool.front() : Manifest{}};
  });
}

void Courier::run(const std::stop_token& stop) {
  http::Backoff backoff(std::chrono::milliseconds(250), seconds(5));
  while (!stop.stop_requested()) {
    const View view = look();
    if (view.progress.over()) over_since_ = std::min(over_since_, kube::now());
    const Result<bool> outcome = view.spooled > 0 ? deliver(view, stop) : false;
    const bool delivered = outcome.value_or(false);
    const bool all_delivered = view.spooled == (delivered ? 1 : 0);
    trouble_ = outcome ? std::nullopt : std::optional(outcome.error());
    blocked_since_ = delivered || all_delivered ? Time::max() : std::min(blocked_since_, kube::now());
    describe(view, all_delivered);
    if (!report(stop)) break;
    if (delivered) {
      desk_.change([](Desk::State& state) { state.spool.pop(); });
      backoff.reset();
    }
    if (status_.finished() || (view.progress.handed_over && all_delivered)) break;
    if (!delivered)
      wait_for_news(view, all_delivered ? Time::max() : kube::after(kube::now(), backoff.next()), stop);
  }
  desk_.change([](Desk::State& state) { state.courier_done = true; });
}

void Courier::wait_for_news(const View& view, Time deadline, const std::stop_token& stop) const {
  desk_.wait(deadline, stop, [&](const Desk::State& state) {
    return (view.spooled == 0 && state.spool.size() > 0) || state.spec.output != view.spec.output ||
           gist(state.progress) != gist(view.progress);
  });
}

Result<bool> Courier::deliver(const View& view, const std::stop_token& stop) {
  const api::CaptureOutput& output = view.spec.output;
  // The parts of one window stay together.
  if (stored_parts_.empty() && store_ref_ != output.store) {
    store_ref_ = output.store;
    store_.reset();
  }
  const int64_t total = status_.config_map_bytes + (store_ref_.is_s3() ? 0 : config_map_cost(view.front));
  status_.wanted_bytes = total > output.granted_bytes ? total : 0;
  if (status_.wanted_bytes > 0) {
    if (output.exhausted)
      return over_budget("BudgetExceeded", "the results need more room than ConfigMaps have left");
    return false;
  }

  Manifest manifest = view.front;
  if (const Result<> uploaded = upload(view, manifest, stop); !uploaded) {
    if (!stop.stop_requested()) spdlog::warn("capture {}: {}", meta_.name, uploaded.error().describe());
    service::add(kFailures, 1, {{"reason", uploaded.error().reason}});
    return uploaded.error();
  }
  for (const auto& [cause, count] : manifest.tally.quality.lost)
    service::add(kLost, static_cast<double>(count), {{"cause", cause}});
  status_.config_map_bytes = total;
  if (status_.start_time == kube::kNoTime) status_.start_time = view.progress.start_time;
  account_for(status_, manifest, view.spec.node_name);
  return true;
}

Result<> Courier::upload(const View& view, Manifest& manifest, const std::stop_token& stop) {
  if (manifest.part_bytes.empty()) return {};
  const auto parts = desk_.read([](const Desk::State& state) { return state.spool.read_front(); });
  if (!parts) {
    spdlog::error("a window is lost: {}", parts.error().describe());
    manifest = {.start = manifest.end, .end = manifest.end, .gap_reason = "SpoolFailed"};
    stored_parts_.clear();
    return {};
  }
  if (!store_) {
    PODPROF_ASSIGN(store_, store::open_store(store_ref_, client_, meta_.ns));
  }
  for (size_t i = stored_parts_.size(); i < parts->size(); ++i) {
    const store::ArtifactId id{view.spec.session, view.spec.node_name, manifest.start,
                               static_cast<int>(i + 1)};
    PODPROF_ASSIGN(std::string name, store_->put(id, (*parts)[i], {view.spec.output.retain, stop}));
    stored_parts_.push_back(
        {std::move(name), store_ref_.name, id.node, manifest.start, manifest.part_bytes[i]});
    service::add(kStoredBytes, static_cast<double>(manifest.part_bytes[i]), {{"store", store_ref_.name}});
  }
  manifest.tally.artifact_count = std::ssize(stored_parts_);
  for (const api::Artifact& part : stored_parts_) manifest.tally.artifact_bytes += part.bytes;
  manifest.tally.artifacts = std::exchange(stored_parts_, {});
  return {};
}

bool Courier::gives_up(const View& view) const {
  if (!trouble_) return false;
  if (trouble_->reason == "BudgetExceeded") return true;
  const seconds patience = trouble_->kind == ErrorKind::kRetry ? kOutagePatience : kRefusalPatience;
  return view.progress.over() && kube::now() > std::max(over_since_, blocked_since_) + patience;
}

void Courier::describe(const View& view, bool all_delivered) {
  const Progress& progress = view.progress;
  if (progress.phase.empty() && !progress.handed_over) return;
  std::optional<Error> error = progress.error;
  status_.phase = progress.phase;
  if (!all_delivered) {
    status_.phase = gives_up(view) ? phase::kFailed : phase::kRunning;
    error = trouble_;
    if (status_.wanted_bytes > 0 && !error && kube::now() - kUsualGrantWait > blocked_since_) {
      error = over_budget("WaitingForBudget",
                          "the operator has not granted room in ConfigMaps for the next window");
    }
  } else if (progress.handed_over && progress.phase != phase::kIdle) {
    status_.phase = phase::kPending;
    error = {"AgentStopped", "the agent was shut down and no other has taken over",
             "see the agent's pod on this node"};
  }
  status_.reason = error ? error->reason : "";
  status_.message = error ? kube::clip(error->describe(), 1500) : "";
  status_.start_time = progress.start_time;
  status_.pods = progress.pods;
}

bool Courier::report(const std::stop_token& stop) {
  http::Backoff backoff(std::chrono::milliseconds(100), seconds(3));
  while (status_ != reported_) {
    const auto written = client_->replace(api::kNodeCaptures, meta_, "status", api::to_json(status_),
                                          kube::Guard::kSameObject);
    if (written) {
      if (status_.phase != reported_.phase)
        spdlog::info("capture {}: {} {}", meta_.name, status_.phase, status_.message);
      reported_ = status_;
    } else {
      spdlog::warn("capture {}: writing its status: {}", meta_.name, written.error().describe());
      if (!http::sleep_for(backoff.next(), stop)) return false;
    }
  }
  return true;
}

}  // namespace podprof::agent
