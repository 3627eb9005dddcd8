#include "node-agent/runtimes/v8/source_map.h"

#include <absl/container/inlined_vector.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include <nlohmann/json.hpp>

namespace podprof::agent::v8 {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxSegments = 500'000;
constexpr size_t kMaxSources = 20'000;
constexpr size_t kMaxPathBytes = 1024;

// Signed numbers of five bits a digit, in Base64. Each is a step, and wraps around as its sum does.
std::optional<absl::InlinedVector<uint32_t, 5>> read_steps(std::string_view segment) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  constexpr size_t kContinues = 32;
  absl::InlinedVector<uint32_t, 5> steps;
  uint32_t value = 0;
  unsigned shift = 0;
  for (const char letter : segment) {
    const size_t digit = kDigits.find(letter);
    if (digit == std::string_view::npos || shift > 30 || steps.size() == 5) return std::nullopt;
    value |= static_cast<uint32_t>(digit % kContinues) << shift;
    shift += 5;
    if (digit >= kContinues) continue;
    steps.push_back((value & 1) != 0 ? -(value >> 1) : value >> 1);
    value = shift = 0;
  }
  return shift == 0 ? std::optional(steps) : std::nullopt;
}

// Keeps the three members that are needed. The others may hold all of the sources' text, or nest deeply.
struct Members final : nlohmann::json_sax<Json> {
  std::string mappings;
  std::string root;
  std::vector<std::string> sources;
  std::string member;
  int depth = 0;

  bool string(string_t& text) override {
    if (depth == 1 && member == "mappings")
      mappings = std::move(text);
    else if (depth == 1 && member == "sourceRoot")
      root = text.substr(0, kMaxPathBytes);
    else if (depth == 2 && member == "sources")
      sources.push_back(text.substr(0, kMaxPathBytes));
    return sources.size() <= kMaxSources;
  }
  bool null() override {
    std::string none;
    return string(none);
  }
  bool key(string_t& name) override {
    if (depth == 1) member = name;
    return true;
  }
  bool start_object(size_t /*size*/) override { return ++depth < 64; }
  bool start_array(size_t /*size*/) override { return ++depth < 64; }
  bool end_object() override { return --depth >= 0; }
  bool end_array() override { return --depth >= 0; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool parse_error(size_t /*at*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
    return false;
  }
};

std::string path_of(const std::string& source, const std::string& root, const std::string& script) {
  std::string joined = root.empty() || root.ends_with('/') ? root + source : root + "/" + source;
  if (joined.find("://") != std::string::npos) return joined;
  return (std::filesystem::path(script).parent_path() / joined).lexically_normal();
}

}  // namespace

std::optional<SourceMap> SourceMap::parse(Bytes json, const std::string& script) {
  Members members;
  SourceMap map;
  if (!Json::sax_parse(json, &members)) return std::nullopt;
  for (const std::string& source : members.sources)
    map.sources_.push_back(path_of(source, members.root, script));
  if (!map.read_mappings(members.mappings) || map.segments_.empty()) return std::nullopt;
  return map;
}

bool SourceMap::read_mappings(std::string_view text) {
  Segment last{.source = 0};
  for (const absl::string_view line : absl::StrSplit(absl::string_view(text.data(), text.size()), ';')) {
    line_starts_.push_back(segments_.size());
    last.column = 0;
    for (const absl::string_view segment : absl::StrSplit(line, ',', absl::SkipEmpty())) {
      const auto steps = read_steps({segment.data(), segment.size()});
      if (!steps || (steps->size() != 1 && steps->size() < 4) || segments_.size() == kMaxSegments)
        return false;
      last.column += (*steps)[0];
      if (steps->size() > 1)
        last = {last.column, last.source + (*steps)[1], last.source_line + (*steps)[2],
                last.source_column + (*steps)[3]};
      // One that has gone below zero is huge.
      if (last.source >= sources_.size() || std::max(last.source_line, last.source_column) >= INT32_MAX)
        return false;
      segments_.push_back(steps->size() > 1 ? last : Segment{last.column});
    }
    std::ranges::stable_sort(std::span(segments_).subspan(line_starts_.back()), {}, &Segment::column);
    if (line_starts_.size() > kMaxSegments) return false;
  }
  line_starts_.push_back(segments_.size());
  segments_.shrink_to_fit();
  return true;
}

std::optional<SourceMap::Place> SourceMap::find(int32_t line, int32_t column) const {
  if (line < 1 || std::cmp_greater_equal(line, line_starts_.size())) return std::nullopt;
  const auto in_line =
      std::span(segments_).subspan(line_starts_[line - 1], line_starts_[line] - line_starts_[line - 1]);
  if (in_line.empty()) return std::nullopt;
  const auto after =
      std::ranges::upper_bound(in_line, static_cast<uint32_t>(column - 1), {}, &Segment::column);
  const Segment& segment = after == in_line.begin() ? *after : after[-1];
  if (segment.source >= sources_.size()) return std::nullopt;
  return Place{sources_[segment.source], static_cast<int32_t>(segment.source_line + 1),
               static_cast<int32_t>(segment.source_column + 1)};
}

size_t SourceMap::bytes() const {
  size_t bytes = (segments_.size() * sizeof(Segment)) + (line_starts_.size() * sizeof(uint32_t));
  for (const std::string& source : sources_) bytes += sizeof(std::string) + source.size();
  return bytes;
}

}  // namespace podprof::agent::v8
