#pragma once

#include <optional>
#include <span>
#include <string_view>

// The web explorer as Vite built it, embedded in the program.
namespace podprof::web {

struct Asset {
  std::string_view path;
  std::string_view content_type;
  std::string_view bytes;
};

// The file for a URL's path, where "/" is the page. Names under "/assets/" hold a hash of the content.
std::optional<Asset> find_asset(std::string_view path);

// The page of `export --format html`. It holds the marker once, where the report's JSON goes with every '<'
// escaped.
std::string_view report_template();
inline constexpr std::string_view kReportDataMarker = "@PODPROF_REPORT_DATA@";

// Defined by the source that embed_folder.cmake writes.
std::span<const Asset> embedded_files();

}  // namespace podprof::web
