#include "cli/cluster.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include "cli/console.h"
#include "cli/files.h"
#include "common/kube/json.h"
#include "common/kube/kubeconfig.h"
#include "common/store/s3.h"

namespace podprof::cli {
namespace {

std::string s3_endpoint_override() {
  const std::string own = environment("AWS_ENDPOINT_URL_S3");
  return own.empty() ? environment("AWS_ENDPOINT_URL") : own;
}

std::string proxy_for(const api::S3Location& location) {
  const Result<store::BucketAddress> address = store::address_of(location);
  return address ? kube::proxy_from_environment(address->server.origin(), environment) : "";
}

Result<std::unique_ptr<store::Store>> open(const api::StoreRef& ref, const Cluster& cluster) {
  if (!ref.is_s3()) return store::config_map_store(cluster.client);
  // An address inside the cluster is often out of a laptop's reach.
  api::S3Location location = ref.s3;
  if (const std::string endpoint = s3_endpoint_override(); !endpoint.empty()) location.endpoint = endpoint;
  return store::s3_store(location, store::environment_credentials(location.region), proxy_for(location));
}

Error no_results(const api::ProfileSession& session, int64_t run) {
  const api::SessionStatus& status = session.status;
  Error error{"NoResults", fmt::format("session {} has no results for run {}", session.meta.key(), run)};
  const kube::Condition standing = standing_of(session);
  if (run < status.run || status.artifacts.expired) {
    error.remedy = "they have expired, or the run stored none";
  } else if (status.finished()) {
    error.message += fmt::format(" ({})", standing.reason);
    error.remedy = standing.message;
  } else {
    error.remedy = "it has not yet uploaded its first window";
  }
  return error;
}

Result<api::ProfileSession> find_session(const Cluster& cluster, const std::string& name) {
  if (!cluster.all_namespaces) {
    const Result<kube::Json> object = cluster.client->get(api::kProfileSessions, cluster.ns, name);
    if (object) return api::ProfileSession::from_json(*object);
    if (object.error().reason != "NotFound") return with_remedy(object.error());
    return bad_input(fmt::format("there is no session \"{}\" in namespace {}", name, cluster.ns),
                     fmt::format("`{} list -A` shows them all", program_name()));
  }
  PODPROF_ASSIGN(const auto sessions, cluster.sessions("metadata.name=" + name));
  if (sessions.size() == 1) return sessions[0];
  return bad_input(fmt::format("{} namespaces have a session \"{}\"", sessions.size(), name),
                   sessions.empty() ? "" : "choose one with -n");
}

}  // namespace

Result<Cluster> Cluster::connect(const ClusterOptions& options) {
  PODPROF_ASSIGN(kube::Context context,
                 kube::load_context({options.kubeconfig, options.context}, environment));
  for (const std::string& warning : context.warnings) warn(warning);
  PODPROF_ASSIGN(auto client, kube::Client::connect(std::move(context.connection)));
  return Cluster{std::move(client), context.name, options.ns.empty() ? context.ns : options.ns,
                 options.all_namespaces};
}

Result<std::vector<api::ProfileSession>> Cluster::sessions(const std::string& field_selector) const {
  std::vector<api::ProfileSession> found;
  const auto listed = client->list(
      {.resource = api::kProfileSessions, .ns = scope(), .field_selector = field_selector},
      [&](const kube::Json& object) { found.push_back(api::ProfileSession::from_json(object)); });
  if (!listed) return with_remedy(listed.error());
  return found;
}

Result<std::string> Cluster::install_namespace() const {
  std::string found;
  PODPROF_TRY(
      client->list({.resource = kube::kPods, .label_selector = kOperatorLabels, .metadata_only = true},
                   [&](const kube::Json& pod) { found = kube::text_at(pod, {"metadata", "namespace"}); }));
  if (found.empty()) return Error{"NoOperator", "podprof's operator has no pod", "install the Helm chart"};
  return found;
}

Result<> Cluster::read_run(const api::ProfileSession& session, int64_t run, const ProfileSink& sink) const {
  api::RunRef ref = session.current_run();
  ref.run = run;
  std::vector<api::StoreRef> stores = session.status.artifacts.stores;
  if (stores.empty()) stores.push_back({.name = api::kConfigMapStore});
  size_t count = 0;
  for (const api::StoreRef& place : stores) {
    PODPROF_ASSIGN(const auto store, open(place, *this));
    std::vector<std::string> names;
    PODPROF_TRY(store->list(ref, [&](const store::StoredArtifact& artifact) {
      names.push_back(artifact.name);
      return true;
    }));
    for (const std::string& name : names) {
      Result<std::string> bytes = store->get(ref, name);
      if (!bytes && kube::is_not_found(bytes.error())) continue;  // it expired just now
      if (!bytes) return bytes.error();
      PODPROF_TRY(sink(name, *std::move(bytes)));
      ++count;
    }
  }
  if (count == 0) return no_results(session, run);
  return {};
}

Error with_remedy(Error error) {
  // A missing object has a Status; a missing kind has only the router's page.
  if (error.code == 404 && error.reason != "NotFound")
    return {"NotInstalled", "podprof is not installed in this cluster",
            "install the Helm chart, or choose another --context"};
  if (error.code == 401)
    return {error.reason, "the cluster refused the kubeconfig's credentials", "sign in again"};
  if (error.reason == "Unreachable" && error.remedy.empty())
    error.remedy = "check the context, and that kubectl reaches it";
  if (error.code == 422 || error.code == 400) error.kind = ErrorKind::kBadInput;
  return error;
}

kube::Condition standing_of(const api::ProfileSession& session) {
  for (const char* type : {"Stalled", "Finished"}) {
    const kube::Condition* condition = kube::find_condition(session.status.conditions, type);
    if (condition != nullptr && (condition->holds() || condition->type == "Finished")) return *condition;
  }
  return {};
}

Result<> read_session(const std::string& reference, const ClusterOptions& options, const ProfileSink& sink) {
  const size_t at_sign = reference.find('@');
  const std::string name = reference.substr(0, at_sign);
  int64_t run = 0;
  if (name.empty() ||
      (at_sign != std::string::npos && (!absl::SimpleAtoi(reference.substr(at_sign + 1), &run) || run < 1)))
    return bad_input(fmt::format("cannot read \"session/{}\"", reference),
                     "write session/NAME, or session/NAME@2 for its second run");
  PODPROF_ASSIGN(const Cluster cluster, Cluster::connect(options));
  PODPROF_ASSIGN(const api::ProfileSession session, find_session(cluster, name));
  const int64_t latest = session.status.run;
  if (run > latest)
    return bad_input(fmt::format("session {} has no run {}", name, run),
                     fmt::format("its latest is {}", latest));
  if (run == 0) run = latest;
  PODPROF_TRY(cluster.read_run(session, run, sink));
  if (run == latest && session.status.phase != api::phase::kSucceeded && !session.spec.continuous())
    warn(fmt::format("session {} is {}, so its results are partial: {}", name, session.status.phase,
                     standing_of(session).message));
  return {};
}

Result<> read_bucket(const std::string& url, const ProfileSink& sink) {
  const std::string path = url.substr(url.find("//") + 2);
  const size_t slash = path.find('/');
  const std::string prefix = slash == std::string::npos ? "" : path.substr(slash + 1);
  const std::string region = environment("AWS_REGION");
  api::S3Location location{.endpoint = s3_endpoint_override(),
                           .bucket = path.substr(0, slash),
                           .region = region.empty() ? environment("AWS_DEFAULT_REGION") : region};
  if (location.bucket.empty()) return bad_input(url + " names no bucket");
  if (const std::string bundle = environment("AWS_CA_BUNDLE"); !bundle.empty()) {
    PODPROF_ASSIGN(location.ca_bundle, read_input(bundle, kMebibyte));
  }
  PODPROF_ASSIGN(
      const auto bucket,
      store::Bucket::open(location, store::environment_credentials(location.region), proxy_for(location)));
  std::vector<std::string> keys;
  PODPROF_TRY(bucket->list(prefix, [&](const store::S3Object& object) {
    // A prefix ends at a slash, so that .../1 does not take in run 10.
    const bool within = prefix.empty() || prefix.ends_with('/') || object.key.starts_with(prefix + "/");
    if (object.key == prefix || (within && object.key.ends_with(".pb.gz"))) keys.push_back(object.key);
    return true;
  }));
  if (keys.empty()) return bad_input(url + " holds no profiles");
  for (const std::string& key : keys) {
    PODPROF_ASSIGN(std::string bytes, bucket->get(key));
    PODPROF_TRY(sink(key, std::move(bytes)));
  }
  return {};
}

}  // namespace podprof::cli
