#pragma once

#include <concepts>
#include <type_traits>

#include <nlohmann/json.hpp>

#include "common/base/duration.h"
#include "common/base/error.h"
#include "common/kube/meta.h"

// Maps structs to JSON and back from one list of fields. Slow to compile: include it from .cc files only.
//
//   void fields(Is<Point> auto& point, auto&& field) { field("x", point.x); field("y", point.y); }
//
// Empty and zero fields are not written. Fields that are absent or of the wrong type keep their defaults.
namespace podprof::kube {

template <typename Self, typename T>
concept Is = std::same_as<std::remove_const_t<Self>, T>;

// Passed after a field to write it even when it is zero.
inline constexpr bool kAlways = true;

Result<Json> parse_json(std::string_view text);
// Never throws: broken UTF-8 is replaced.
std::string dump(const Json& json);
// What lies at the end of a path of member names, or null.
const Json& at(const Json& json, std::initializer_list<const char*> path);
// The string there, or "".
std::string text_at(const Json& json, std::initializer_list<const char*> path);

void fields(Is<OwnerReference> auto& owner, auto&& field) {
  field("apiVersion", owner.api_version);
  field("kind", owner.kind);
  field("name", owner.name);
  field("uid", owner.uid);
  field("controller", owner.controller);
}

void fields(Is<ObjectMeta> auto& meta, auto&& field) {
  field("namespace", meta.ns);
  field("name", meta.name);
  field("uid", meta.uid);
  field("resourceVersion", meta.resource_version);
  field("generation", meta.generation);
  field("creationTimestamp", meta.creation_time);
  field("deletionTimestamp", meta.deletion_time);
  field("labels", meta.labels);
  field("annotations", meta.annotations);
  field("ownerReferences", meta.owners);
}

void fields(Is<Condition> auto& condition, auto&& field) {
  field("type", condition.type);
  field("status", condition.status);
  field("reason", condition.reason);
  field("message", condition.message, kAlways);
  field("observedGeneration", condition.observed_generation);
  field("lastTransitionTime", condition.last_transition_time);
}

void fields(Is<LabelRequirement> auto& requirement, auto&& field) {
  field("key", requirement.key);
  field("operator", requirement.op);
  field("values", requirement.values);
}

void fields(Is<LabelSelector> auto& selector, auto&& field) {
  field("matchLabels", selector.match_labels);
  field("matchExpressions", selector.match_expressions);
}

namespace detail {

template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::same_as<T, std::string>;
template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;
template <typename T>
concept Map = std::same_as<T, std::map<std::string, typename T::mapped_type>>;

void set_member(Json& object, const char* name, Json value, bool even_if_empty);

}  // namespace detail

Json encode(Time time);
Json encode(Duration duration);  // Duration::max() is "continuous"
void decode(const Json& json, Time& time);
void decode(const Json& json, Duration& duration);

template <typename T>
Json encode(const T& value) {
  if constexpr (detail::Scalar<T>) {
    return value;
  } else if constexpr (detail::Optional<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (detail::List<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(encode(item));
    return list;
  } else if constexpr (detail::Map<T>) {
    Json map = Json::object();
    for (const auto& [key, item] : value) map[key] = encode(item);
    return map;
  } else {
    Json object = Json::object();
    fields(value, [&]<typename Member>(const char* name, const Member& member, bool always = false) {
      detail::set_member(object, name, encode(member), always || detail::Optional<Member>);
    });
    return object;
  }
}

template <typename T>
void decode(const Json& json, T& value) {
  if constexpr (std::same_as<T, std::string>) {
    if (json.is_string()) value = json.get_ref<const std::string&>();
  } else if constexpr (std::same_as<T, bool>) {
    if (json.is_boolean()) value = json.get<bool>();
  } else if constexpr (std::is_arithmetic_v<T>) {
    if (json.is_number()) value = json.get<T>();
  } else if constexpr (detail::Optional<T>) {
    if (!json.is_null()) decode(json, value.emplace());
  } else if constexpr (detail::List<T>) {
    if (!json.is_array()) return;
    value.clear();
    for (const Json& item : json) decode(item, value.emplace_back());
  } else if constexpr (detail::Map<T>) {
    if (!json.is_object()) return;
    for (const auto& [key, item] : json.get_ref<const Json::object_t&>()) decode(item, value[key]);
  } else {
    fields(value, [&](const char* name, auto& member, bool = false) { decode(at(json, {name}), member); });
  }
}

template <typename T>
T decoded(const Json& json) {
  T value{};
  decode(json, value);
  return value;
}

// Compiled once, in json.cc.
extern template Json encode(const ObjectMeta&);
extern template void decode(const Json&, ObjectMeta&);

// An object with its apiVersion, kind and metadata.
Json new_object(const Resource& resource, const ObjectMeta& meta);

}  // namespace podprof::kube
