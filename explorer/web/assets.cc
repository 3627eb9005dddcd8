#include "explorer/web/assets.h"

namespace podprof::web {
namespace {

constexpr std::string_view kReportPath = "/report.html";

std::optional<Asset> find_file(std::string_view path) {
  for (const Asset& file : embedded_files()) {
    if (file.path == path) return file;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Asset> find_asset(std::string_view path) {
  if (path == kReportPath) return std::nullopt;
  return find_file(path == "/" ? "/index.html" : path);
}

std::string_view report_template() { return find_file(kReportPath).value_or(Asset{}).bytes; }

}  // namespace podprof::web
