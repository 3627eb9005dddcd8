#include "explorer/sessions/plan.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <array>

#include "common/api/names.h"
#include "common/kube/json.h"
#include "explorer/query/filter.h"
#include "explorer/sessions/schema.h"

namespace podprof::sessions {
namespace {

using kube::Json;

constexpr size_t kLongestStem = 40;
constexpr const char* kDefaultTtl = "24h";

struct TargetKind {
  std::string_view short_name;
  kube::Resource resource;
};

constexpr std::array kTargetKinds{TargetKind{"deploy", kube::kDeployments},
                                  TargetKind{"sts", {"apps/v1", "StatefulSet", "statefulsets"}},
                                  TargetKind{"ds", {"apps/v1", "DaemonSet", "daemonsets"}},
                                  TargetKind{"rs", {"apps/v1", "ReplicaSet", "replicasets"}},
                                  TargetKind{"job", kube::kJobs},
                                  TargetKind{"cj", {"batch/v1", "CronJob", "cronjobs"}},
                                  TargetKind{"po", kube::kPods},
                                  TargetKind{"no", kube::kNodes}};

Result<> add_requirement(const std::string& text, Json& selector) {
  PODPROF_ASSIGN(const query::Condition condition, query::parse_condition(text));
  const bool lists = condition.test == query::Test::kOneOf;
  if (!lists && condition.test != query::Test::kExists)
    return bad_input(fmt::format("a label selector cannot hold \"{}\"", text),
                     "use =, !=, in, notin, KEY or !KEY");
  if (lists && !condition.negated && condition.operands.size() == 1 &&
      !kube::at(selector, {"matchLabels"}).contains(condition.key)) {
    selector["matchLabels"][condition.key] = condition.operands[0];
    return {};
  }
  Json requirement{{"key", condition.key}, {"operator", condition.negated ? "DoesNotExist" : "Exists"}};
  if (lists)
    requirement.update({{"operator", condition.negated ? "NotIn" : "In"}, {"values", condition.operands}});
  selector["matchExpressions"].push_back(requirement);
  return {};
}

// Replaces the choice of pods, and returns a word to name the session by.
Result<std::string> set_target(const CaptureOptions& flags, Json& target) {
  if (!flags.target.empty() && !flags.selector.empty()) return bad_input("give a TARGET or -l, not both");
  if (!target.is_object()) target = Json::object();
  for (const char* field : {"selector", "workload", "pods", "wholeNode", "allNodes"}) target.erase(field);
  if (!flags.pods.empty()) {
    if (!flags.target.empty() || !flags.selector.empty())
      return bad_input("give pods or another target, not both");
    target["pods"] = flags.pods;
    return flags.pods.front();
  }
  if (!flags.selector.empty()) {
    PODPROF_ASSIGN(target["selector"], parse_selector(flags.selector));
    const Json& labels = kube::at(target, {"selector", "matchLabels"});
    return labels.empty() ? "pods" : labels.front().get<std::string>();
  }
  PODPROF_ASSIGN(const NamedTarget named, parse_target(flags.target));
  if (named.resource.kind == kube::kPods.kind) {
    target["pods"] = Json::array({named.name});
  } else if (named.resource.kind == kube::kNodes.kind) {
    target["wholeNode"] = true;
    target["nodeSelector"] = {{"matchLabels", {{"kubernetes.io/hostname", named.name}}}};
  } else {
    target["workload"] = {{"kind", named.resource.kind}, {"name", named.name}};
  }
  return named.name;
}

std::string name_from(const std::string& word) {
  std::string name = absl::AsciiStrToLower(word);
  RE2::GlobalReplace(&name, "[^a-z0-9]+", "-");
  name.resize(std::min(name.size(), kLongestStem));
  RE2::GlobalReplace(&name, "^-|-$", "");
  return name.empty() ? "profile" : name;
}

// As a merge patch of a spec.
Json settings_of(const CaptureOptions& flags) {
  Json spec = Json::object();
  if (!flags.types.empty()) spec["types"] = flags.types;
  if (flags.frequency) spec["frequency"] = *flags.frequency;
  if (!flags.duration.empty()) spec["duration"] = flags.duration;
  if (!flags.start_deadline.empty()) spec["startDeadline"] = flags.start_deadline;
  if (!flags.ttl.empty()) spec["ttlAfterFinished"] = flags.ttl;
  if (!flags.store.empty()) spec["output"]["store"] = flags.store;
  if (!flags.containers.empty()) spec["target"]["containers"] = flags.containers;
  if (flags.max_pods) spec["target"]["maxPods"] = *flags.max_pods;
  for (const std::string& process : flags.processes) {
    int pid = 0;
    const bool is_pid = absl::SimpleAtoi(process, &pid);
    spec["target"]["processes"][is_pid ? "pids" : "names"].push_back(is_pid ? Json(pid) : Json(process));
  }
  return spec;
}

// What `kubectl get -o yaml` adds belongs to the old object.
Json fresh_copy(const Json& saved) {
  Json session = saved;
  session.erase("status");
  if (!kube::at(session, {"metadata"}).is_object()) session["metadata"] = Json::object();
  for (const char* field : {"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
                            "ownerReferences", "finalizers", "managedFields", "annotations"}) {
    session["metadata"].erase(field);
  }
  if (kube::at(session, {"spec"}).is_object()) session["spec"].erase("stop");
  return session;
}

}  // namespace

Result<NamedTarget> parse_target(const std::string& text) {
  const size_t slash = text.find('/');
  const std::string kind = absl::AsciiStrToLower(text.substr(0, std::min(slash, text.find('.'))));
  const std::string name = slash == std::string::npos ? "" : text.substr(slash + 1);
  for (const TargetKind& known : kTargetKinds) {
    const std::string_view plural = known.resource.plural;
    if (!name.empty() && (kind == known.short_name || kind == plural || kind + "s" == plural))
      return NamedTarget{known.resource, name};
  }
  return bad_input(fmt::format("cannot profile \"{}\"", text),
                   "write KIND/NAME with deploy, sts, ds, rs, job, cronjob, pod or node, or use -l");
}

Result<Json> parse_selector(const std::string& text) {
  static const RE2 requirement(R"(((?:[^,(]|\([^)]*\))+)(?:,|$))");
  Json selector = Json::object();
  re2::StringPiece rest(text);
  for (std::string part; RE2::Consume(&rest, requirement, &part);) {
    PODPROF_TRY(add_requirement(part, selector));
  }
  if (!rest.empty())
    return bad_input(fmt::format("cannot read the selector \"{}\"", text), "write it as app=web,tier!=db");
  return selector;
}

Json brief_session(const std::string& name, const std::vector<std::string>& types) {
  return {
      {"apiVersion", api::kApiVersion},
      {"kind", api::kProfileSessions.kind},
      {"metadata", {{"name", name}}},
      {"spec", {{"types", types}, {"duration", "2s"}, {"startDeadline", "1m"}, {"ttlAfterFinished", "10m"}}}};
}

Result<Json> plan_session(const CaptureOptions& flags, const Json& saved) {
  const bool names_target = !flags.target.empty() || !flags.selector.empty() || !flags.pods.empty();
  if (saved.is_null() && !names_target)
    return bad_input("say what to profile", "such as deploy/checkout, -l app=web or -f FILE");
  Json session = saved.is_null()
                     ? Json{{"apiVersion", api::kApiVersion}, {"kind", api::kProfileSessions.kind}}
                     : fresh_copy(saved);
  session.merge_patch({{"spec", settings_of(flags)}});
  // A session that is kept in Git must not delete itself.
  if (saved.is_null() && !flags.dry_run && flags.ttl.empty())
    session["spec"]["ttlAfterFinished"] = kDefaultTtl;
  if (names_target) {
    PODPROF_ASSIGN(const std::string word, set_target(flags, session["spec"]["target"]));
    session["metadata"]["name"] = name_from(word);
  }
  if (!flags.name.empty()) session["metadata"]["name"] = flags.name;
  PODPROF_ASSIGN(const std::vector<std::string> problems, schema_problems(session));
  if (!problems.empty()) return bad_input(problems[0]);
  return session;
}

}  // namespace podprof::sessions
