#include "cli/files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "common/base/file.h"

namespace podprof::cli {

namespace fs = std::filesystem;

Result<std::string> read_input(const std::string& path, size_t limit) {
  std::error_code unknown;
  if (const uintmax_t size = fs::file_size(path, unknown); !unknown && size > limit)
    return bad_input(fmt::format("{}: larger than the limit of {} MiB", path, limit / kMebibyte));
  Result<std::string> bytes = path == "-" ? read_all(STDIN_FILENO, limit) : read_file(path, limit);
  if (bytes) return bytes;
  Error error = path == "-" ? bytes.error().within("standard input") : bytes.error();
  error.kind = ErrorKind::kBadInput;
  return error;
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) {
  std::error_code unknown;
  return fs::is_directory(path, unknown);
}

Result<std::vector<std::string>> files_under(const std::string& folder,
                                             const std::vector<std::string_view>& suffixes) {
  std::vector<std::string> files;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      const std::string name = entry->path().filename();
      if (name.starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (std::ranges::any_of(suffixes,
                                     [&](std::string_view suffix) { return name.ends_with(suffix); }) &&
                 entry->is_regular_file()) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& fault) {
    return bad_input(fmt::format("cannot list {}: {}", folder, fault.code().message()));
  }
  std::ranges::sort(files);
  return files;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace podprof::cli
