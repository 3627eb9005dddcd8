#include "explorer/formats/text.h"

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>
#include <fmt/core.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "common/base/clock.h"
#include "explorer/query/apportion.h"

namespace podprof::formats {
namespace {

struct Scale {
  double size;
  std::string_view suffix;
};

constexpr std::array kTimeScales{Scale{1e9, "s"}, Scale{1e6, "ms"}, Scale{1e3, "us"}, Scale{1, "ns"}};
constexpr std::array kByteScales{Scale{0x1p40, "TiB"}, Scale{0x1p30, "GiB"}, Scale{0x1p20, "MiB"},
                                 Scale{0x1p10, "KiB"}, Scale{1, "B"}};

std::string scaled(double value, std::span<const Scale> scales) {
  for (const Scale& scale : scales) {
    if (std::abs(value) < scale.size) continue;
    const double amount = value / scale.size;
    const int decimals = scale.size == 1 || std::abs(amount) >= 100 ? 0 : std::abs(amount) >= 10 ? 1 : 2;
    return fmt::format("{:.{}f}{}", amount, decimals, scale.suffix);
  }
  return "0";
}

bool is_unsafe(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto* const valid_end = utf8::find_invalid(text.begin(), text.end());
    for (const auto* next = text.begin(); next != valid_end;) {
      const auto* const start = next;
      const uint32_t code = utf8::unchecked::next(next);
      if (!is_unsafe(code)) {
        result.append(start, next);
      } else {
        result += code <= 0xff ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
      }
    }
    if (valid_end == text.end()) break;
    result += fmt::format("\\x{:02x}", static_cast<uint8_t>(*valid_end));
    text = {valid_end + 1, text.end()};
  }
  return result;
}

std::string xml_text(std::string_view text) {
  return absl::StrReplaceAll(
      printable(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string markdown_code(std::string_view text) {
  // Some renderers let a backslash in front undo the escape of a bar.
  const std::string body = absl::StrReplaceAll(printable(text), {{"\\|", "\\x5c\\|"}, {"|", "\\|"}});
  std::string fence = "`";
  while (body.find(fence) != std::string::npos) fence += '`';
  return fence.size() == 1 ? fence + body + fence : fence + " " + body + " " + fence;
}

std::string json_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (static_cast<uint8_t>(letter) < 0x20) {
      result += fmt::format("\\u{:04x}", static_cast<int>(letter));
      continue;
    }
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
  }
  return result + '"';
}

std::string format_value(int64_t value, std::string_view unit) {
  const auto amount = static_cast<double>(value);
  if (unit == "nanoseconds") return scaled(amount, kTimeScales);
  if (unit == "microseconds") return scaled(amount * 1e3, kTimeScales);
  if (unit == "milliseconds") return scaled(amount * 1e6, kTimeScales);
  if (unit == "seconds") return scaled(amount * 1e9, kTimeScales);
  if (unit == "bytes") return scaled(amount, kByteScales);
  return std::to_string(value);
}

std::string format_share(int64_t part, int64_t whole) {
  return fmt::format("{:.1f}%", 100 * query::share_of(part, whole));
}

std::string format_time(int64_t nanos_since_epoch) {
  const int64_t millis = nanos_since_epoch / kMillisecond;
  return absl::FormatTime(millis % 1000 == 0 ? "%Y-%m-%dT%H:%M:%SZ" : "%Y-%m-%dT%H:%M:%E3SZ",
                          absl::FromUnixMillis(millis), absl::UTCTimeZone());
}

}  // namespace podprof::formats
