#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

// What all Kubernetes objects share.
namespace podprof::kube {

using Json = nlohmann::json;
using StringMap = std::map<std::string, std::string>;

// Microseconds are the finest that the API keeps. `Time{}` means unset.
using Time = std::chrono::sys_time<std::chrono::microseconds>;
inline constexpr Time kNoTime{};

Time now();
template <typename Rep, typename Period>
constexpr Time after(Time time, std::chrono::duration<Rep, Period> span) {
  return time + std::chrono::duration_cast<Time::duration>(span);
}
// RFC 3339, with a fraction only if there is one.
std::string format_time(Time time);
// Always with six digits, as leases and events need it.
std::string format_micro_time(Time time);
std::optional<Time> parse_time(const std::string& text);

struct Resource {
  std::string_view api_version;  // "v1" or "group/v1"
  std::string_view kind;
  std::string_view plural;
};

inline constexpr Resource kPods{"v1", "Pod", "pods"};
inline constexpr Resource kNodes{"v1", "Node", "nodes"};
inline constexpr Resource kNamespaces{"v1", "Namespace", "namespaces"};
inline constexpr Resource kConfigMaps{"v1", "ConfigMap", "configmaps"};
inline constexpr Resource kSecrets{"v1", "Secret", "secrets"};
inline constexpr Resource kDeployments{"apps/v1", "Deployment", "deployments"};
inline constexpr Resource kJobs{"batch/v1", "Job", "jobs"};
inline constexpr Resource kLeases{"coordination.k8s.io/v1", "Lease", "leases"};
inline constexpr Resource kEvents{"events.k8s.io/v1", "Event", "events"};

// An empty `ns` means every namespace, or a resource that has none. An empty name means the collection.
std::string path_of(const Resource& resource, std::string_view ns = {}, std::string_view name = {});

struct OwnerReference {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
  bool controller = false;
  bool operator==(const OwnerReference&) const = default;
};

struct ObjectMeta {
  std::string ns;
  std::string name;
  std::string uid;
  std::string resource_version;
  int64_t generation = 0;
  Time creation_time;
  Time deletion_time;
  StringMap labels;
  StringMap annotations;
  std::vector<OwnerReference> owners;

  // "namespace/name", or the name alone.
  [[nodiscard]] std::string key() const { return ns.empty() ? name : ns + "/" + name; }
  [[nodiscard]] bool deleting() const { return deletion_time != kNoTime; }
  [[nodiscard]] const OwnerReference* controller() const;
};

struct Condition {
  std::string type;
  std::string status;  // "True" or "False"
  std::string reason;
  std::string message;
  int64_t observed_generation = 0;
  Time last_transition_time;

  [[nodiscard]] bool holds() const { return status == "True"; }
  bool operator==(const Condition&) const = default;
};

const Condition* find_condition(const std::vector<Condition>& conditions, std::string_view type);

struct LabelRequirement {
  std::string key;
  std::string op;  // In, NotIn, Exists or DoesNotExist
  std::vector<std::string> values;
  bool operator==(const LabelRequirement&) const = default;
};

struct LabelSelector {
  StringMap match_labels;
  std::vector<LabelRequirement> match_expressions;

  [[nodiscard]] bool empty() const { return match_labels.empty() && match_expressions.empty(); }
  // An empty selector matches everything.
  [[nodiscard]] bool matches(const StringMap& labels) const;
  // In kubectl's notation, and the same for selectors that differ only in order.
  [[nodiscard]] std::string to_string() const;
  bool operator==(const LabelSelector&) const = default;
};

// The value of `key`, or "".
const std::string& value_of(const StringMap& map, const std::string& key);
// Compares two resource versions of one resource.
bool is_newer(std::string_view version, std::string_view than);

// Twelve hexadecimal digits that depend on every part.
std::string short_hash(std::initializer_list<std::string_view> parts);
// At most `length` leading characters of an object's name, fit to have "-suffix" appended in a DNS label.
std::string name_stem(std::string_view name, size_t length);
// Cuts text to at most `bytes`, between characters and with "..." at the end. Broken UTF-8 becomes "?".
std::string clip(std::string_view text, size_t bytes);

}  // namespace podprof::kube
