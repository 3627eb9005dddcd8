#include "operator/agent_reconciler.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/kube/json.h"
#include "operator/agent_pod.h"

namespace podprof::control {
namespace {

// How long a rejected pod stays, with its reason, before we try another.
constexpr Duration kRetryDelay = std::chrono::seconds(15);

}  // namespace

Result<kube::Revisit> AgentReconciler::reconcile(const std::string& node) {
  const Config& config = cluster_.config;
  Captures work = cluster_.node(node) ? cluster_.captures_on(node) : Captures();
  std::erase_if(work, [](const auto& capture) { return capture->at_rest(); });
  std::vector<Shared<Pod>> agents = cluster_.agents_on(node);

  if (agents.empty()) {
    unwanted_since_.erase(node);
    if (!work.empty()) return start_agent(node);
    cluster_.set_agent_refusal(node, std::nullopt);
    return kube::Revisit();
  }
  const Pod& agent = *agents.front();
  if (agent.meta.deleting()) return kube::Revisit();
  // A timed run is worth more than a prompt upgrade. A continuous one would put it off for ever.
  const bool alive = !agent.containers.empty() || agent.first_exit;
  const bool must_finish = alive && std::ranges::any_of(work, [](const auto& capture) {
                             return capture->spec.duration != api::kContinuous || capture->backlogged();
                           });
  if (is_outdated(agent, config) && !must_finish) return remove_after(agent, {});
  if (agent.ended) return remove_after(agent, work.empty() ? Duration() : kRetryDelay);
  if (work.empty()) return remove_after(agent, config.paused ? Duration() : config.agent_idle_timeout);
  unwanted_since_.erase(node);
  return kube::Revisit();
}

Result<kube::Revisit> AgentReconciler::start_agent(const std::string& node) {
  PODPROF_TRY(find_owner());
  PODPROF_ASSIGN(const kube::Json pod, agent_pod(cluster_.config, node, owner_));
  const Result<kube::Json> created = cluster_.client->create(kube::kPods, pod);
  if (!created && created.error().kind == ErrorKind::kRetry) return created.error();
  if (!created) {
    const std::string& home = cluster_.config.install_namespace;
    cluster_.set_agent_refusal(
        node,
        Error{"AgentRefused",
              "the API server refused the agent's pod: " + kube::clip(created.error().message, 700),
              fmt::format("allow it in the quotas and policies of {0}; for Pod Security, run `kubectl label "
                          "namespace {0} pod-security.kubernetes.io/enforce=privileged --overwrite`",
                          home)});
    return created.error();
  }
  spdlog::info("started an agent on {}", node);
  cluster_.pods.note_written(*created);
  cluster_.set_agent_refusal(node, std::nullopt);
  return kube::Revisit();
}

Result<kube::Revisit> AgentReconciler::remove_after(const Pod& agent, Duration delay) {
  const kube::Time now = kube::now();
  const kube::Time due = kube::after(unwanted_since_.try_emplace(agent.node, now).first->second, delay);
  if (now < due) return kube::Revisit(due - now);
  spdlog::info("removing the agent on {}", agent.node);
  PODPROF_TRY(cluster_.client->remove(kube::kPods, agent.meta.ns, agent.meta.name, agent.meta.uid));
  return kube::Revisit();
}

// Agents belong to an object of the chart, so that an uninstall or a switch to a DaemonSet takes them away.
Result<> AgentReconciler::find_owner() {
  const Config& config = cluster_.config;
  if (!owner_.uid.empty() || config.agent_owner.empty()) return {};
  PODPROF_ASSIGN(const kube::Json owner,
                 cluster_.client->get(kube::kConfigMaps, config.install_namespace, config.agent_owner));
  owner_ = {"v1", "ConfigMap", config.agent_owner, kube::identity_of(owner).uid, true};
  return {};
}

}  // namespace podprof::control
