#pragma once

#include <string_view>

namespace podprof::cli {

// A script for bash, zsh or fish that asks `podprof __complete` for the candidates.
std::string_view completion_script(std::string_view shell);

}  // namespace podprof::cli
