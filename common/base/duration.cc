#include "common/base/duration.h"

#include <absl/time/time.h>
#include <fmt/core.h>

namespace podprof {

Result<Duration> parse_duration(std::string_view text) {
  absl::Duration parsed;
  const bool has_unit = !text.empty() && text.back() > '9';
  if (!has_unit || !absl::ParseDuration(std::string(text), &parsed) || parsed < absl::ZeroDuration() ||
      parsed > absl::FromChrono(Duration::max())) {
    return bad_input(fmt::format("\"{}\" is not a duration", text),
                     "write a number and a unit, such as 30s, 5m or 1h30m");
  }
  return absl::ToChronoNanoseconds(parsed);
}

std::string format_duration(Duration duration) {
  return duration == Duration::zero() ? "0s" : absl::FormatDuration(absl::FromChrono(duration));
}

}  // namespace podprof
