#include "explorer/sessions/schema.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "common/kube/json.h"
#include "common/yaml/yaml.h"
#include "explorer/query/suggest.h"
#include "explorer/sessions/cel.h"

namespace podprof::sessions {
namespace {

using kube::at;
using kube::Json;
using kube::text_at;

// The API server knows these fields itself, so a CRD does not describe them.
constexpr const char* kMetadataSchema = R"({"type": "object", "properties": {
  "name": {"type": "string", "maxLength": 253,
    "inWords": "be lower-case letters and digits, with - or . between them",
    "pattern": "^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"},
  "namespace": {"type": "string", "maxLength": 63,
    "inWords": "be lower-case letters and digits, with - between them",
    "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$"},
  "labels": {"type": "object", "additionalProperties": {"type": "string", "maxLength": 63}},
  "annotations": {"type": "object", "additionalProperties": {"type": "string"}},
  "generateName": {}, "uid": {}, "resourceVersion": {}, "generation": {}, "creationTimestamp": {}, "selfLink": {},
  "deletionTimestamp": {}, "deletionGracePeriodSeconds": {}, "ownerReferences": {}, "finalizers": {},
  "managedFields": {}}})";

bool has_type(const Json& value, const std::string& type) {
  if (type == "integer") return value.is_number_integer();
  return type.empty() || type == value.type_name();
}

std::string_view wanted(const std::string& type) {
  if (type == "string") return "text; put it in quotes";
  if (type == "array") return "a list, as in [a, b]";
  if (type == "object") return "a mapping";
  return type == "boolean" ? "true or false" : "a whole number";
}

std::string child(const std::string& path, const std::string& name) {
  return path.empty() ? name : path + "." + name;
}

// NOLINTBEGIN(misc-no-recursion): as deep as the schema.
class Checker {
 public:
  void check(const Json& schema, const Json& value, const std::string& path) {
    const size_t before = problems_.size();
    const std::string type = text_at(schema, {"type"});
    if (!has_type(value, type)) {
      add(path, fmt::format("must be {}", wanted(type)));
      return;
    }
    Json whole = value;
    if (type == "object") whole = check_fields(schema, value, path);
    for (size_t i = 0; type == "array" && i < value.size(); ++i)
      check(at(schema, {"items"}), value[i], fmt::format("{}[{}]", path, i));
    check_bounds(schema, value, path);
    // A rule would only repeat a problem below it, in other words.
    if (problems_.size() == before) check_rules(schema, whole, path);
  }

  Result<std::vector<std::string>> finish() && {
    if (fault_) return *fault_;
    return std::move(problems_);
  }

 private:
  void add(const std::string& path, const std::string& problem) {
    problems_.push_back(path.empty() ? problem : path + ": " + problem);
  }

  // Returns the object as the server would see it: with defaults, and without nulls.
  Json check_fields(const Json& schema, const Json& object, const std::string& path) {
    const Json& properties = at(schema, {"properties"});
    const Json& others = at(schema, {"additionalProperties"});
    Json whole = Json::object();
    std::vector<std::string> known;
    for (const auto& [name, property] : properties.items()) {
      known.push_back(name);
      if (property.contains("default")) whole[name] = property["default"];
    }
    const size_t before = problems_.size();
    for (const auto& [name, value] : object.items()) {
      if (!properties.contains(name) && others.is_null()) {
        add(path, query::unknown_name("field", name, known).describe());
      } else if (!value.is_null()) {
        check(properties.contains(name) ? properties[name] : others, value, child(path, name));
        whole[name] = value;
      }
    }
    for (const Json& name : at(schema, {"required"})) {
      if (problems_.size() == before && !whole.contains(name)) add(child(path, name), "is required");
    }
    return whole;
  }

  void check_bounds(const Json& schema, const Json& value, const std::string& path) {
    const auto bound = [&](const char* least, const char* most, const Json& amount, std::string_view unit) {
      if (schema.contains(least) && amount < schema[least])
        add(path, fmt::format("must be at least {}{}", schema[least].dump(), unit));
      if (schema.contains(most) && amount > schema[most])
        add(path, fmt::format("must be at most {}{}", schema[most].dump(), unit));
    };
    if (value.is_number()) bound("minimum", "maximum", value, "");
    if (value.is_array()) bound("minItems", "maxItems", value.size(), " items long");
    if (value.is_object()) bound("minProperties", "maxProperties", value.size(), " entries long");
    if (!value.is_string()) return;
    const auto& text = value.get_ref<const std::string&>();
    const auto characters = std::ranges::count_if(text, [](uint8_t byte) { return (byte & 0xc0U) != 0x80; });
    bound("minLength", "maxLength", characters, " characters long");
    if (schema.contains("pattern") && !RE2::PartialMatch(text, text_at(schema, {"pattern"})))
      add(path, fmt::format("\"{}\" must {}", text,
                            schema.value("inWords", "match " + text_at(schema, {"pattern"}))));
    const auto choices = kube::decoded<std::vector<std::string>>(at(schema, {"enum"}));
    if (!choices.empty() && std::ranges::count(choices, text) == 0)
      add(path, query::unknown_name("value", text, choices).describe());
  }

  void check_rules(const Json& schema, const Json& value, const std::string& path) {
    for (const Json& validation : at(schema, {"x-kubernetes-validations"})) {
      const std::string rule = text_at(validation, {"rule"});
      if (rule.find("oldSelf") != std::string::npos) continue;  // about updates
      const Result<bool> holds = rule_holds(rule, value);
      if (!holds) fault_ = holds.error();
      if (holds.value_or(true)) continue;
      const std::string field = text_at(validation, {"fieldPath"});
      add(field.empty() ? path : child(path, field.substr(1)), text_at(validation, {"message"}));
    }
  }

  std::vector<std::string> problems_;
  std::optional<Error> fault_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

bool is_podprof_object(const Json& object) {
  const std::string kind = text_at(object, {"kind"});
  return text_at(object, {"apiVersion"}).starts_with("podprof") || kind == "ProfileSession" ||
         kind == "ProfileSchedule";
}

Result<std::vector<std::string>> schema_problems(const Json& object) {
  static const Result<std::vector<Json>> crds = yaml::parse_documents(crds_yaml());
  if (!crds) return crds.error();
  const std::string kind = text_at(object, {"kind"});
  std::vector<std::string> kinds;
  for (const Json& crd : *crds) kinds.push_back(text_at(crd, {"spec", "names", "kind"}));
  const auto known = std::ranges::find(kinds, kind);
  if (known == kinds.end()) return std::vector{query::unknown_name("kind", kind, kinds).describe()};
  const Json& spec = at((*crds)[known - kinds.begin()], {"spec"});
  const Json& version = at(spec, {"versions"}).back();
  const std::string api_version = text_at(spec, {"group"}) + "/" + text_at(version, {"name"});
  if (text_at(object, {"apiVersion"}) != api_version)
    return std::vector{"apiVersion: must be " + api_version};

  Json schema = at(version, {"schema", "openAPIV3Schema"});
  schema["properties"]["metadata"] = Json::parse(kMetadataSchema);
  schema["properties"]["status"] = Json::object();  // the server drops it
  Checker checker;
  checker.check(schema, object, "");
  PODPROF_ASSIGN(std::vector<std::string> problems, std::move(checker).finish());
  if (problems.empty() && at(object, {"metadata", "name"}).is_null() &&
      at(object, {"metadata", "generateName"}).is_null())
    problems.emplace_back("metadata.name: is required");
  return problems;
}

}  // namespace podprof::sessions
