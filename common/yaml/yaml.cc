#include "common/yaml/yaml.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include <nlohmann/json.hpp>

namespace podprof::yaml {
namespace {

using nlohmann::json;

constexpr size_t kMaxExpandedBytes = 4 * kMaxBytes;
constexpr size_t kBytesPerValue = 64;
constexpr size_t kMaxValues = kMaxExpandedBytes / kBytesPerValue;
constexpr int kMaxDepth = 100;

// What an unquoted scalar means. Kubernetes follows YAML 1.1, where `yes` and `off` are booleans.
json plain_scalar(const std::string& text) {
  if (bool truth = false; YAML::convert<bool>::decode(YAML::Node(text), truth)) return truth;
  if (int64_t integer = 0; absl::SimpleAtoi(text, &integer)) return integer;
  if (double real = 0; absl::SimpleAtod(text, &real) && std::isfinite(real)) return real;
  return text;
}

// A first pass that builds nothing. The loader would spend 500 bytes on each value of a huge file, and after
// a stray comma it finds empty documents for ever.
class Census : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos) throw YAML::Exception(mark, "unexpected text");
  }
  void OnNull(const YAML::Mark& mark, YAML::anchor_t) override { count(mark); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t) override { count(mark); }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t, const std::string&) override {
    count(mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {
    count(mark);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {
    count(mark);
  }
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}
  void OnDocumentEnd() override {}

 private:
  void count(const YAML::Mark& mark) {
    if (++values_ > kMaxValues)
      throw YAML::Exception(mark, fmt::format("past the limit of {} values", kMaxValues));
  }

  int last_start_ = -1;
  size_t values_ = 0;
};

// The parser's own messages do not name what cannot be seen in an editor.
std::string invisible_cause(std::string_view text) {
  if (text.find("\n\t") != std::string_view::npos) return "indent with spaces, not tabs";
  if (text.find("\u00a0") != std::string_view::npos) return "replace its no-break spaces with plain ones";
  if (text.find("```") != std::string_view::npos) return "remove the ``` lines";
  if (text.find('\r') != std::string_view::npos && text.find('\n') == std::string_view::npos)
    return "end its lines with LF or CRLF, not CR alone";
  return {};
}

// Throws YAML::Exception, as the parser does, so that every fault is reported with its line.
class Converter {
 public:
  json convert(const YAML::Node& node, int depth) {  // NOLINT(misc-no-recursion): bounded by kMaxDepth
    expanded_ += kBytesPerValue + node.Scalar().size();
    if (expanded_ > kMaxExpandedBytes || depth > kMaxDepth)
      throw YAML::Exception(node.Mark(), "it nests or repeats itself past the limit");
    if (node.IsScalar()) return node.Tag() == "?" ? plain_scalar(node.Scalar()) : json(node.Scalar());
    if (node.IsMap()) return convert_map(node, depth);
    if (!node.IsSequence()) return nullptr;
    json items = json::array();
    for (const YAML::Node& item : node) items.push_back(convert(item, depth + 1));
    return items;
  }

 private:
  json convert_map(const YAML::Node& node, int depth) {  // NOLINT(misc-no-recursion)
    json fields = json::object();
    json inherited = json::array();
    for (const auto& entry : node) {
      if (!entry.first.IsScalar()) throw YAML::Exception(entry.first.Mark(), "a key must be text");
      const std::string& key = entry.first.Scalar();
      json value = convert(entry.second, depth + 1);
      if (key == "<<") {
        inherited = value.is_array() ? std::move(value) : json::array({std::move(value)});
      } else if (!fields.emplace(key, std::move(value)).second) {
        throw YAML::Exception(entry.first.Mark(), fmt::format("the key \"{}\" is given twice", key));
      }
    }
    for (const json& parent : inherited) {
      if (!parent.is_object()) throw YAML::Exception(node.Mark(), "<< must name a mapping");
      fields.insert(parent.begin(), parent.end());
    }
    return fields;
  }

  size_t expanded_ = 0;
};

void emit_string(YAML::Emitter& out, const std::string& text) {
  // Dates, octal and sexagesimal numbers all begin with a digit and hold more than a duration does.
  const bool numeric = !text.empty() && absl::ascii_isdigit(text[0]) && !text.ends_with('s') &&
                       !text.ends_with('m') && !text.ends_with('h');
  if (numeric || !plain_scalar(text).is_string()) out << YAML::DoubleQuoted;
  out << text;
}

void emit(YAML::Emitter& out, const json& value) {  // NOLINT(misc-no-recursion)
  if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& [key, field] : value.items()) {
      emit_string(out, key);
      emit(out, field);
    }
    out << YAML::EndMap;
  } else if (value.is_array()) {
    if (std::ranges::none_of(value, &json::is_structured)) out << YAML::Flow;
    out << YAML::BeginSeq;
    for (const json& item : value) emit(out, item);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    emit_string(out, value.get<std::string>());
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << value.dump();
  }
}

}  // namespace

Result<std::vector<json>> parse_documents(std::string_view text) {
  if (text.size() > kMaxBytes) return bad_input(fmt::format("larger than the limit of {} bytes", kMaxBytes));
  std::vector<json> documents;
  Converter converter;
  try {
    std::istringstream stream{std::string(text)};
    YAML::Parser parser(stream);
    Census census;
    while (parser.HandleNextDocument(census)) {
    }
    for (const YAML::Node& node : YAML::LoadAll(std::string(text))) {
      if (!node.IsNull()) documents.push_back(converter.convert(node, 0));
    }
  } catch (const YAML::Exception& fault) {
    return bad_input(fmt::format("not valid YAML at line {}: {}", fault.mark.line + 1, fault.msg),
                     invisible_cause(text));
  }
  return documents;
}

std::string to_yaml(const json& value) {
  YAML::Emitter out;
  emit(out, value);
  return std::string(out.c_str()) + "\n";
}

}  // namespace podprof::yaml
