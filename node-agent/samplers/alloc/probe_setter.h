#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "common/base/error.h"
#include "common/base/unique_fd.h"
#include "node-agent/processes/binary.h"
#include "node-agent/samplers/alloc/probe_pace.h"

namespace podprof::agent {

// Probes to be set in one file of one process.
struct WantedProbes {
  int program_fd = -1;
  bool as_link = false;
  std::shared_ptr<Binary> binary;
  std::vector<uint64_t> offsets;
  pid_t pid = 0;
  bool on_return = false;
};

struct SetProbe {
  UniqueFd descriptor;
  uint64_t cost_nanos = 0;  // of setting it
};

// Sets and closes probes on threads of their own, as the kernel may take seconds, and at the pace that
// ProbePace allows. For one thread at a time, but for `close`.
class ProbeSetter {
 public:
  struct Outcome {
    std::vector<std::optional<Error>> errors;  // for each that was wanted
    uint64_t time = 0;                         // at which all were set
  };
  using Setting = std::shared_future<Outcome>;
  using Keep = std::function<void(std::vector<SetProbe>)>;

  ProbeSetter() = default;
  ProbeSetter(const ProbeSetter&) = delete;
  ProbeSetter& operator=(const ProbeSetter&) = delete;
  ~ProbeSetter();

  // The caller has drained its ring, and so may be kept waiting again.
  void begin_round() { waited_nanos_ = 0; }
  bool is_ready();
  // Call only when it is ready. Sets them in order, and waits a short while for that. `keep` is called from
  // another thread.
  Setting set(std::vector<WantedProbes> wanted, Keep keep);
  void wait_for_setting() const;
  // Unless `at_once`, they go one after another, so that a fork waits for one at most.
  void close(std::vector<SetProbe> probes, bool at_once);
  uint64_t take_cpu_nanos() { return cpu_nanos_.exchange(0); }

 private:
  Outcome set_now(std::vector<WantedProbes> wanted, const Keep& keep);
  void close_in_turn();
  void begin_closing(UniqueFd descriptor);
  void spend(uint64_t cost_nanos, size_t descriptors);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<SetProbe> to_close_;
  uint64_t latest_cost_nanos_ = 0;  // of one descriptor. It falls as processes end
  bool is_ending_ = false;
  ProbePace pace_;
  std::atomic<uint64_t> cpu_nanos_ = 0;
  uint64_t waited_nanos_ = 0;
  std::vector<std::future<void>> closings_;
  Setting setting_;
  std::thread closer_{&ProbeSetter::close_in_turn, this};
};

}  // namespace podprof::agent
