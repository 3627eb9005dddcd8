#include "common/kube/meta.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>

#include <algorithm>
#include <set>

#include "common/base/digest.h"
#include "common/base/utf8.h"
#include "common/http/url.h"

namespace podprof::kube {
namespace {

std::string format_utc(const char* format, Time time) {
  return absl::FormatTime(format, absl::FromUnixMicros(time.time_since_epoch().count()), absl::UTCTimeZone());
}

bool satisfies(const StringMap& labels, const LabelRequirement& requirement) {
  const auto found = labels.find(requirement.key);
  const bool present = found != labels.end();
  if (requirement.op == "Exists") return present;
  if (requirement.op == "DoesNotExist") return !present;
  const bool listed = present && std::ranges::count(requirement.values, found->second) > 0;
  return requirement.op == "NotIn" ? !listed : listed;
}

std::string describe(const LabelRequirement& requirement) {
  if (requirement.op == "Exists") return requirement.key;
  if (requirement.op == "DoesNotExist") return "!" + requirement.key;
  const std::set<std::string> values(requirement.values.begin(), requirement.values.end());
  const bool negated = requirement.op == "NotIn";
  if (values.size() == 1) return requirement.key + (negated ? "!=" : "=") + *values.begin();
  return requirement.key + (negated ? " notin (" : " in (") + absl::StrJoin(values, ",") + ")";
}

}  // namespace

Time now() { return std::chrono::time_point_cast<Time::duration>(std::chrono::system_clock::now()); }

std::string format_time(Time time) {
  const bool whole = time == std::chrono::floor<std::chrono::seconds>(time);
  return whole ? format_utc("%Y-%m-%dT%H:%M:%SZ", time) : format_micro_time(time);
}

std::string format_micro_time(Time time) { return format_utc("%Y-%m-%dT%H:%M:%E6SZ", time); }

std::optional<Time> parse_time(const std::string& text) {
  absl::Time parsed;
  if (!absl::ParseTime(absl::RFC3339_full, text, &parsed, nullptr)) return std::nullopt;
  return Time(Time::duration(absl::ToUnixMicros(parsed)));
}

std::string path_of(const Resource& resource, std::string_view ns, std::string_view name) {
  std::string path = resource.api_version == "v1" ? "/api/" : "/apis/";
  path += resource.api_version;
  if (!ns.empty()) path += "/namespaces/" + http::escape(ns);
  path += '/';
  path += resource.plural;
  if (!name.empty()) path += '/' + http::escape(name);
  return path;
}

const OwnerReference* ObjectMeta::controller() const {
  const auto found = std::ranges::find_if(owners, &OwnerReference::controller);
  return found == owners.end() ? nullptr : &*found;
}

const Condition* find_condition(const std::vector<Condition>& conditions, std::string_view type) {
  const auto found = std::ranges::find(conditions, type, &Condition::type);
  return found == conditions.end() ? nullptr : &*found;
}

bool LabelSelector::matches(const StringMap& labels) const {
  const auto has = [&](const auto& wanted) {
    const auto found = labels.find(wanted.first);
    return found != labels.end() && found->second == wanted.second;
  };
  return std::ranges::all_of(match_labels, has) &&
         std::ranges::all_of(match_expressions, [&](const auto& each) { return satisfies(labels, each); });
}

std::string LabelSelector::to_string() const {
  std::set<std::string> terms;
  for (const auto& [key, value] : match_labels) terms.insert(describe({key, "In", {value}}));
  for (const LabelRequirement& requirement : match_expressions) terms.insert(describe(requirement));
  return absl::StrJoin(terms, ",");
}

const std::string& value_of(const StringMap& map, const std::string& key) {
  static const std::string none;
  const auto found = map.find(key);
  return found == map.end() ? none : found->second;
}

bool is_newer(std::string_view version, std::string_view than) {
  return version.size() != than.size() ? version.size() > than.size() : version > than;
}

std::string short_hash(std::initializer_list<std::string_view> parts) {
  std::string joined;
  for (const std::string_view part : parts) joined.append(part).push_back('\0');
  return absl::BytesToHexString(sha256(joined).substr(0, 6));
}

std::string name_stem(std::string_view name, size_t length) {
  std::string stem(name.substr(0, length));
  std::ranges::replace(stem, '.', '-');
  while (stem.ends_with('-')) stem.pop_back();
  return stem;
}

std::string clip(std::string_view text, size_t bytes) {
  const std::string_view ending = text.size() > bytes ? "..." : "";
  std::string clipped;
  while (!text.empty()) {
    const size_t length = character_length(text);
    const std::string_view character = length == 0 ? "?" : text.substr(0, length);
    if (clipped.size() + character.size() + ending.size() > bytes) break;
    clipped += character;
    text.remove_prefix(character.size());
  }
  return clipped.append(ending);
}

}  // namespace podprof::kube
