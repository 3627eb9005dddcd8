#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Names come from profiled programs, so each format takes them through one of these.
namespace podprof::formats {

// Valid UTF-8 on one line: control characters, and those that reorder text, are written as escapes.
std::string printable(std::string_view text);
// Printable, and safe in XML text and in a quoted attribute.
std::string xml_text(std::string_view text);
// Printable, as a code span that is safe in a table cell.
std::string markdown_code(std::string_view text);
// With its quotes. `text` must be valid UTF-8.
std::string json_string(std::string_view text);

// For people: "1.25s", "3.2MiB", "1500".
std::string format_value(int64_t value, std::string_view unit);
// "12.5%".
std::string format_share(int64_t part, int64_t whole);
// RFC 3339 in UTC, to the millisecond where that is needed.
std::string format_time(int64_t nanos_since_epoch);

}  // namespace podprof::formats
