#pragma once

#include <map>

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace podprof::cli {

using Words = std::vector<std::string>;

// The commands and their flags. One definition serves parsing, help and completion.
struct Grammar {
  Grammar();

  Options options;  // where `app` puts what it parses
  CLI::App app;
  std::map<const CLI::App*, Command> commands;
  std::map<const CLI::Option*, Words> choices;
};

}  // namespace podprof::cli
