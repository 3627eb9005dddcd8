#include "cli/reading.h"

#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>

#include "cli/console.h"
#include "cli/files.h"
#include "common/base/duration.h"
#include "common/yaml/yaml.h"
#include "explorer/formats/text.h"
#include "explorer/query/suggest.h"

namespace podprof::cli {
namespace {

using query::Preset;

Result<std::vector<Preset>> read_presets(const std::string& path) {
  PODPROF_ASSIGN(const std::string text, read_input(path, yaml::kMaxBytes));
  Result<std::vector<Preset>> presets = query::parse_presets(text);
  if (!presets) return presets.error().within(path);
  return presets;
}

Result<std::vector<std::string>> user_preset_files() {
  const std::string config_home = environment("XDG_CONFIG_HOME");
  const std::string folder =
      (config_home.empty() ? environment("HOME") + "/.config" : config_home) + "/podprof/presets";
  std::vector<std::string> places = absl::StrSplit(environment("PODPROF_PRESETS"), ':', absl::SkipEmpty());
  if (is_folder(folder)) places.insert(places.begin(), folder);
  std::vector<std::string> files;
  for (const std::string& place : places) {
    std::vector<std::string> found{place};
    if (is_folder(place)) {
      PODPROF_ASSIGN(found, files_under(place, {".yaml", ".yml"}));
    }
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

// A name gives one preset, and a file all that it holds.
Result<std::vector<Preset>> presets_called(const std::string& name) {
  if (name.find('/') != std::string::npos || name.ends_with(".yaml") || name.ends_with(".yml")) {
    PODPROF_ASSIGN(std::vector<Preset> presets, read_presets(name));
    if (presets.empty()) return bad_input(name + " holds no preset");
    return presets;
  }
  PODPROF_ASSIGN(const std::vector<Preset> known, known_presets());
  std::vector<std::string> names;
  for (const Preset& preset : known) {
    if (preset.name == name) return std::vector{preset};
    names.push_back(preset.name);
  }
  return query::unknown_name("preset", name, names);
}

int64_t shifted(int64_t time, Duration offset) {
  return absl::ToUnixNanos(absl::FromUnixNanos(time) + absl::FromChrono(offset));  // saturates
}

}  // namespace

Result<std::vector<Preset>> known_presets() {
  PODPROF_ASSIGN(std::vector<Preset> known, query::parse_presets(query::built_in_presets_yaml()));
  PODPROF_ASSIGN(const std::vector<std::string> files, user_preset_files());
  for (const std::string& file : files) {
    PODPROF_ASSIGN(const std::vector<Preset> presets, read_presets(file));
    for (const Preset& preset : presets) {
      std::erase_if(known, [&](const Preset& other) { return other.name == preset.name; });
      known.push_back(preset);
    }
  }
  return known;
}

Result<query::Query> parse_query(const QueryOptions& options) {
  query::Query query{.type = options.type};
  PODPROF_ASSIGN(query.filters, parse_filters(options.filters));
  for (const std::string& name : options.presets) {
    PODPROF_ASSIGN(const std::vector<Preset> presets, presets_called(name));
    query.presets.insert(query.presets.end(), presets.begin(), presets.end());
  }
  PODPROF_TRY(parse_time_range(options.from, options.to, {}));
  return query;
}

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

Result<query::TimeRange> parse_time_range(const std::string& from, const std::string& to,
                                          const TimeAnchors& anchors) {
  query::TimeRange range;
  if (!from.empty()) {
    PODPROF_ASSIGN(range.from, parse_moment(from, anchors));
  }
  if (!to.empty()) {
    PODPROF_ASSIGN(range.to, parse_moment(to, anchors));
  }
  return range;
}

Result<Reading> Reading::of(const query::Dataset& data, query::Query query, const QueryOptions& options) {
  PODPROF_ASSIGN(query.time, parse_time_range(options.from, options.to,
                                              {data.start_nanos(), data.end_nanos(), now_nanos()}));
  PODPROF_ASSIGN(query::Selection selection, query::Selection::of(data, query));
  PODPROF_ASSIGN(query::Grouping grouping, parse_grouping(data, options.group_by));
  for (const std::string& source : selection.sources_without_type())
    warn(fmt::format("{} has profiles without {}, which add nothing", source, selection.column().type));
  return Reading{std::move(query), std::move(selection), std::move(grouping)};
}

query::Paths Reading::paths() const {
  query::Paths paths = collect_paths(selection, grouping);
  if (!paths.paths.empty()) return paths;
  const query::Dataset& data = selection.data();
  if (std::ranges::all_of(selection.column().values, [](int64_t value) { return value == 0; })) {
    warn(fmt::format("the profile has no {} samples", paths.type));
  } else if (query.time.bounded()) {
    warn(fmt::format("no sample matches; the profile runs from {} to {}",
                     formats::format_time(data.start_nanos()), formats::format_time(data.end_nanos())));
  } else {
    warn("no sample matches the filters");
  }
  return paths;
}

}  // namespace podprof::cli
