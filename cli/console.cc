#include "cli/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <set>
#include <tuple>

#include "common/base/file.h"
#include "explorer/formats/text.h"

namespace podprof::cli {
namespace {

constexpr int kBarWidth = 24;
constexpr size_t kUsualColumns = 80;
constexpr std::string_view kEraseLine = "\r\x1b[K";

// There is nowhere to report that standard error has failed.
void write_error(std::string_view text) { std::ignore = write_all(STDERR_FILENO, text); }

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

// A line that wraps could not be erased.
std::string within_one_line(std::string line) {
  winsize size{};
  const size_t columns =
      ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsualColumns;
  if (line.size() < columns) return line;
  size_t end = columns - 1;
  while (end > 0 && (static_cast<uint8_t>(line[end]) & 0xc0U) == 0x80) --end;
  line.resize(end);
  return line;
}

bool is_same_file(const std::string& path, const std::string& other_path) {
  struct stat file{};
  struct stat other{};
  return ::stat(path.c_str(), &file) == 0 && ::stat(other_path.c_str(), &other) == 0 &&
         S_ISREG(file.st_mode) && file.st_dev == other.st_dev && file.st_ino == other.st_ino;
}

}  // namespace

Result<> save(const std::string& path, std::string_view bytes) {
  // A pipe or a terminal may take for ever, and has no temporary file.
  if (struct stat file{}; ::stat(path.c_str(), &file) == 0 && !S_ISREG(file.st_mode))
    return write_file(path, bytes);
  // A handler, as any thread may take a signal that this one has blocked.
  static std::atomic<int> ending = 0;
  constexpr std::array kEndings{SIGINT, SIGTERM, SIGHUP};
  std::array<sighandler_t, kEndings.size()> before{};
  for (size_t i = 0; i < kEndings.size(); ++i)
    before.at(i) = std::signal(kEndings.at(i), [](int number) { ending = number; });
  Result<> written = write_file(path, bytes);
  for (size_t i = 0; i < kEndings.size(); ++i) std::signal(kEndings.at(i), before.at(i));
  if (const int number = ending.exchange(0)) std::raise(number);
  return written;
}

Result<Status> deliver(const Options& options, std::string_view bytes, Status status) {
  const bool to_file = !options.output_file.empty() && options.output_file != "-";
  for (const std::string& source : options.arguments) {
    if (to_file && is_same_file(source, options.output_file))
      return bad_input(fmt::format("-o would overwrite the source {}", source), "name another file");
  }
  PODPROF_TRY(to_file ? save(options.output_file, bytes) : write_all(STDOUT_FILENO, bytes));
  return status;
}

void say(std::string_view line) { write_error(formats::printable(line) + "\n"); }
void warn(std::string_view line) { say(fmt::format("warning: {}", line)); }
void warn_once(const std::string& line) {
  static std::set<std::string> said;
  if (said.insert(line).second) warn(line);
}
void report(const Error& error) { say("podprof: " + error.describe()); }

std::string& program_name() {
  static std::string name = "podprof";
  return name;
}

Progress::Progress() : on_terminal_(can_redraw()) {}
Progress::~Progress() { clear(); }

void Progress::show(const std::string& state, std::optional<double> fraction, const std::string& detail) {
  if (!on_terminal_) {
    if (std::exchange(last_state_, state) != state) say(state);
    return;
  }
  std::string line;
  if (fraction) {
    const auto filled = static_cast<size_t>(std::clamp(*fraction, 0.0, 1.0) * kBarWidth);
    line = "[" + std::string(filled, '#') + std::string(kBarWidth - filled, '.') + "] ";
  }
  line += formats::printable(detail.empty() ? state : detail + "  " + state);
  write_error(std::string(kEraseLine) + within_one_line(line));
  drawn_ = true;
}

void Progress::clear() {
  if (std::exchange(drawn_, false)) write_error(kEraseLine);
}

}  // namespace podprof::cli
