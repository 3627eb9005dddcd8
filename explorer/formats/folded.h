#pragma once

#include <string>
#include <string_view>

#include "common/base/error.h"
#include "common/profile/profile.h"
#include "explorer/query/paths.h"

// One stack a line: `main;parse;read 42`.
namespace podprof::formats {

// The counts become the sample type samples/count.
Result<profile::Profile> read_folded(std::string_view text);

// Sorted lines, with the groups as root frames. A semicolon within a name becomes a colon.
std::string write_folded(const query::Paths& paths);

}  // namespace podprof::formats
