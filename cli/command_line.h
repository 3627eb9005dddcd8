#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"

namespace podprof::cli {

// Parses the arguments that follow the program's name, and runs the command.
Result<Status> run_command_line(std::vector<std::string> arguments);

}  // namespace podprof::cli
