#pragma once

#include <string>
#include <vector>

#include "explorer/query/paths.h"

// The files of `podprof export`, and of the explorer's downloads.
namespace podprof::answers {

struct ExportFormat {
  std::string name;
  std::string suffix;
  Result<std::string> (*write)(const query::Reading& reading, const std::string& title);
};

std::vector<std::string> export_formats();
Result<ExportFormat> find_export_format(const std::string& name);

}  // namespace podprof::answers
