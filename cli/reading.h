#pragma once

#include <string>
#include <vector>

#include "cli/options.h"
#include "common/base/error.h"
#include "explorer/query/paths.h"

// The steps that the reading commands share, from flags to a selection.
namespace podprof::cli {

// The built-in presets, then the user's, which replace those of the same name.
Result<std::vector<query::Preset>> known_presets();

// All of a query that needs no data, so that a mistake shows before a long download or capture.
Result<query::Query> parse_query(const QueryOptions& options);

// What a bare duration counts from: `30s` from the start, and `-30s` from the end.
struct TimeAnchors {
  int64_t start = 0;
  int64_t end = 0;
  int64_t now = 0;
};
// RFC 3339, `now-15m`, or a duration.
Result<int64_t> parse_moment(const std::string& text, const TimeAnchors& anchors);
Result<query::TimeRange> parse_time_range(const std::string& from, const std::string& to,
                                          const TimeAnchors& anchors);
int64_t now_nanos();

// A query on data, with its time range and grouping resolved. It refers to the data.
struct Reading {
  query::Query query;
  query::Selection selection;
  query::Grouping grouping;

  static Result<Reading> of(const query::Dataset& data, query::Query query, const QueryOptions& options);
  // Warns if there are none.
  [[nodiscard]] query::Paths paths() const;
};

// The function table as `options` asks for it.
std::string render_top(const Reading& reading, const Options& options);

// The format that a file's name implies, or "".
std::string format_of_file(const std::string& path);
Result<std::string> render_export(const Reading& reading, const std::string& format,
                                  const std::string& title);

}  // namespace podprof::cli
