#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"

namespace podprof::cli {

// A file that the user named, or standard input for "-". Every failure is bad input.
Result<std::string> read_input(const std::string& path, size_t limit);

bool exists(const std::string& path);
bool is_folder(const std::string& path);

// The files at any depth whose names end in one of the suffixes, sorted. Leaves out hidden ones.
Result<std::vector<std::string>> files_under(const std::string& folder,
                                             const std::vector<std::string_view>& suffixes);

// A variable's value, or "".
std::string environment(const char* name);

}  // namespace podprof::cli
