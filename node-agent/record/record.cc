#include "node-agent/record/record.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "common/base/path.h"
#include "common/profile/pprof.h"
#include "common/reasons/capture.h"
#include "node-agent/record/command.h"
#include "node-agent/targets/cgroups.h"
#include "node-agent/targets/proc.h"
#include "node-agent/vitals/vitals_monitor.h"

namespace podprof::agent {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// A recording is one window, however long. So many ordinary ones take about 1.3 GB.
constexpr size_t kWindowScale = 16;
constexpr double kNearlyFull = 0.9;

int64_t wall_clock_nanos() { return std::chrono::system_clock::now().time_since_epoch().count(); }

void wait_for_end(const RecordOptions& options, Capture& capture, VitalsMonitor& vitals, int signal_fd,
                  pid_t pid, int process_fd) {
  const Clock::time_point deadline =
      options.duration ? Clock::now() + *options.duration : Clock::time_point::max();
  std::array<pollfd, 2> ends{{{.fd = signal_fd, .events = POLLIN}, {.fd = process_fd, .events = POLLIN}}};
  // cgroup v1 does not announce that it is empty, nor Linux before 5.3 that a process has ended.
  const Duration longest_wait = process_fd >= 0 ? 2s : 500ms;
  bool was_populated = false;
  Clock::time_point last_reading = Clock::now();
  for (Clock::time_point now = Clock::now(); now < deadline; now = Clock::now()) {
    const bool populated = !options.cgroup.empty() && !processes_in_cgroup(options.cgroup).empty();
    if (std::exchange(was_populated, populated) && !populated) return;
    if (pid != 0 && process_fd < 0 && !is_live_thread(live_thread(pid))) return;
    if (capture.fullness() > kNearlyFull) return;
    if (now >= last_reading + 1s) {
      if (vitals.follows_any()) vitals.read(wall_clock_nanos(), capture.read_heaps());
      last_reading = now;
    }
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(std::min(deadline - now, longest_wait));
    if (poll(ends.data(), ends.size(), static_cast<int>(wait.count())) > 0) return;
  }
}

void report(const profile::Quality& quality, const std::string& path) {
  const auto percent = [](uint64_t part, uint64_t whole) {
    return 100.0 * static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
  };
  if (quality.samples == 0) {
    fmt::print(stderr, "wrote {} with no samples: the target did nothing of the kind asked for\n", path);
  } else {
    fmt::print(stderr, "wrote {}: {} samples, {:.1f}% of stacks whole, {:.1f}% of frames named\n", path,
               quality.samples, percent(quality.complete_stacks, quality.samples),
               percent(quality.named_frames, quality.frames));
  }
  for (const auto& [type, counts] : quality.by_type) {
    for (const auto& [cause, count] : counts.incomplete)
      fmt::print(stderr, "{:.1f}% of {} stacks cut: {}\n", percent(count, counts.samples), type, cause);
  }
  for (const auto& [cause, count] : quality.lost) fmt::print(stderr, "{} samples lost: {}\n", count, cause);
  for (const auto& [reason, message] : quality.notices) fmt::print(stderr, "{}: {}\n", reason, message);
}

}  // namespace

Result<> record(NodeResources& node, const RecordOptions& options) {
  PODPROF_TRY(check_writable(options.output));
  sigset_t endings;
  sigset_t original_mask;
  sigemptyset(&endings);
  for (const int ending : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&endings, ending);
  sigprocmask(SIG_BLOCK, &endings, &original_mask);
  const UniqueFd signals(signalfd(-1, &endings, SFD_CLOEXEC));

  std::unique_ptr<Command> command;
  if (!options.command.empty()) {
    PODPROF_ASSIGN(command, Command::prepare(options.command, original_mask));
  }
  const pid_t pid = command ? command->pid() : options.pid;
  const UniqueFd process(pid == 0 ? -1 : static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (pid != 0 && !process && (errno != ENOSYS || !is_live_thread(live_thread(pid))))
    return bad_input(fmt::format("there is no process {}", pid),
                     "pass the id of a running process, not of a thread");

  CaptureOptions capture_options = options.capture;
  capture_options.window_scale = kWindowScale;
  if (pid != 0) capture_options.tenant = std::to_string(pid);
  PODPROF_ASSIGN(const std::unique_ptr<Capture> capture, Capture::start(node, capture_options));
  Target target{.scope = ProcessTree{pid}};
  if (pid == 0) target.scope = CgroupDirectory{options.cgroup};
  if (std::array<char, 256> host{}; gethostname(host.data(), host.size() - 1) == 0)
    target.labels["host.name"] = host.data();
  if (const std::optional<Error> error = capture->set_targets({target})[0]) return *error;
  VitalsMonitor vitals;
  if (pid == 0)
    vitals.follow({}, target.labels, {capture_options.cgroup_root, options.cgroup}, wall_clock_nanos());
  if (command) {
    PODPROF_TRY(command->run());
  }
  fmt::print(stderr, "recording{}; Ctrl-C ends it and keeps the result\n",
             options.duration ? " for " + format_duration(*options.duration) : "");
  wait_for_end(options, *capture, vitals, signals.get(), pid, process.get());

  if (vitals.follows_any()) vitals.read(wall_clock_nanos(), capture->read_heaps());
  capture->set_targets({});
  const bool is_full = capture->fullness() > kNearlyFull;
  Window window = capture->cut({});
  std::ranges::move(vitals.take(), std::back_inserter(window.profile.vitals));
  if (is_full) {
    window.profile.quality->notices[reason::kRecordingFull] =
        "the recording ended early, as one file holds no more distinct stacks: lower --frequency, or record "
        "several shorter files and read them together";
  }
  PODPROF_TRY(write_file(options.output, profile::encode_pprof(window.profile)));
  report(*window.profile.quality, options.output);
  return {};
}

}  // namespace podprof::agent
