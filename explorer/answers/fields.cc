#include "explorer/answers/fields.h"

#include <absl/strings/str_join.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "common/base/clock.h"

namespace podprof::answers {
namespace {

constexpr double kLatestMillisecond = 4e12;  // in 2096

}  // namespace

const Json& Fields::member(const char* name) const {
  static const Json absent;
  const auto found = object_->find(name);
  return found == object_->end() ? absent : *found;
}

bool Fields::has(const char* name) const { return !member(name).is_null(); }

void Fields::refuse(const char* name, const std::string& expected) {
  if (has(name) && !fault_) fault_ = bad_input(fmt::format("{} must be {}", name, expected));
}

std::string Fields::text(const char* name) {
  if (member(name).is_string()) return member(name).get<std::string>();
  refuse(name, "text");
  return {};
}

std::string Fields::choice(const char* name, const std::vector<std::string>& choices) {
  std::string given = text(name);
  if (std::ranges::count(choices, given) > 0) return given;
  refuse(name, "one of " + absl::StrJoin(choices, ", "));
  return choices.front();
}

std::vector<std::string> Fields::texts(const char* name, size_t most) {
  const Json& list = member(name);
  if (list.is_array() && list.size() <= most && std::ranges::all_of(list, &Json::is_string))
    return list.get<std::vector<std::string>>();
  refuse(name, fmt::format("a list of at most {} texts", most));
  return {};
}

bool Fields::flag(const char* name) {
  if (member(name).is_boolean()) return member(name).get<bool>();
  refuse(name, "true or false");
  return false;
}

double Fields::number(const char* name, double fallback, double least, double most) {
  if (member(name).is_number()) {
    if (const auto value = member(name).get<double>(); value >= least && value <= most) return value;
  }
  refuse(name, fmt::format("a number from {} to {}", least, most));
  return fallback;
}

size_t Fields::count(const char* name, size_t fallback, size_t least, size_t most) {
  return static_cast<size_t>(
      number(name, static_cast<double>(fallback), static_cast<double>(least), static_cast<double>(most)));
}

std::optional<int64_t> Fields::time(const char* name) {
  const double value = number(name, -1, 0, kLatestMillisecond);
  if (value < 0) return std::nullopt;
  // A double of this size tells microseconds, and no more.
  return std::llround(value * 1000) * 1000;
}

std::string Fields::moment(const char* name) {
  if (member(name).is_string()) return text(name);
  const std::optional<int64_t> nanos = time(name);
  return nanos ? absl::FormatTime(absl::RFC3339_full, absl::FromUnixNanos(*nanos), absl::UTCTimeZone()) : "";
}

Result<> Fields::check() const {
  if (!object_->is_object() && !object_->is_null())
    return bad_input("a request and its selections must be JSON objects");
  if (fault_) return *fault_;
  return {};
}

double milliseconds(int64_t nanos) {
  const int64_t whole = nanos / kMillisecond;
  return static_cast<double>(whole) + (static_cast<double>(nanos % kMillisecond) / kMillisecond);
}

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace podprof::answers
