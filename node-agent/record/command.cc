#include "node-agent/record/command.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>

namespace podprof::agent {

Result<std::unique_ptr<Command>> Command::prepare(const std::vector<std::string>& arguments,
                                                  const sigset_t& signal_mask) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return system_error("cannot start the command", errno);
  auto command = std::make_unique<Command>();
  command->name_ = arguments[0];
  command->socket_ = UniqueFd(ends[0]);
  const UniqueFd child_end(ends[1]);
  command->pid_ = fork();
  if (command->pid_ < 0) return system_error("cannot start the command", errno);
  if (command->pid_ > 0) return command;

  command->socket_.reset();
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = const_cast<char*>(arguments[i].c_str());
  sigprocmask(SIG_SETMASK, &signal_mask, nullptr);
  if (char start = 0; read(child_end.get(), &start, 1) == 1) execvp(argv[0], argv.data());
  const int error = errno;
  send(child_end.get(), &error, sizeof(error), MSG_NOSIGNAL);
  _exit(127);
}

Command::~Command() {
  if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) == 0) kill(pid_, SIGTERM);
}

Result<> Command::run() {
  int error = 0;
  if (send(socket_.get(), "", 1, MSG_NOSIGNAL) == 1 && read(socket_.get(), &error, sizeof(error)) == 0)
    return {};
  return bad_input(system_error("cannot run " + name_, error).message);
}

}  // namespace podprof::agent
