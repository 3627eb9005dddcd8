#pragma once

#include <sys/types.h>

#include <csignal>
#include <memory>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/base/unique_fd.h"

namespace podprof::agent {

// A child process that waits to run its command until the capture is ready. It is ended with its owner.
class Command {
 public:
  // The command starts with `signal_mask`.
  static Result<std::unique_ptr<Command>> prepare(const std::vector<std::string>& arguments,
                                                  const sigset_t& signal_mask);
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  ~Command();

  [[nodiscard]] pid_t pid() const { return pid_; }
  Result<> run();

 private:
  std::string name_;
  pid_t pid_ = 0;
  UniqueFd socket_;  // carries the word to start, and brings back errno if exec fails
};

}  // namespace podprof::agent
