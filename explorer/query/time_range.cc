#include "explorer/query/time_range.h"

#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include "common/base/duration.h"

namespace podprof::query {
namespace {

int64_t shifted(int64_t time, Duration offset) {
  return absl::ToUnixNanos(absl::FromUnixNanos(time) + absl::FromChrono(offset));  // saturates
}

}  // namespace

int64_t now_nanos() { return absl::GetCurrentTimeNanos(); }

Result<int64_t> parse_moment(const std::string& text, const TimeAnchors& anchors) {
  if (text == "now") return anchors.now;
  absl::Time time;
  if (absl::ParseTime(absl::RFC3339_full, text, &time, nullptr)) return absl::ToUnixNanos(time);
  const bool before_now = text.starts_with("now-");
  const bool before_end = text.starts_with('-');
  const Result<Duration> offset =
      parse_duration(text.substr(before_now || before_end ? text.find('-') + 1 : 0));
  if (!offset) {
    return bad_input(fmt::format("cannot read the time \"{}\"", text),
                     "write 2026-01-31T12:00:00Z, now-15m, or a duration such as 30s");
  }
  if (before_now || before_end) return shifted(before_now ? anchors.now : anchors.end, -*offset);
  return shifted(anchors.start, *offset);
}

Result<TimeRange> parse_time_range(const std::string& from, const std::string& to,
                                   const TimeAnchors& anchors) {
  TimeRange range;
  if (!from.empty()) {
    PODPROF_ASSIGN(range.from, parse_moment(from, anchors));
  }
  if (!to.empty()) {
    PODPROF_ASSIGN(range.to, parse_moment(to, anchors));
  }
  return range;
}

}  // namespace podprof::query
