#pragma once

#include <random>

#include "bpf/hotspot_layout.h"
#include "node-agent/runtimes/hotspot/frames.h"
#include "node-agent/runtimes/hotspot/objects.h"

namespace podprof::agent::hotspot {

// Finds virtual threads as a thread dump does, through the sets of their executors and scopes, and reads the
// frames that they have left in the heap.
class VirtualThreads {
 public:
  VirtualThreads(const Layout& layout, const RuntimeHost& host, Objects& objects, Frames& frames)
      : layout_(layout), host_(host), objects_(objects), frames_(frames) {}

  // None in a JDK with no virtual threads, or until the JVM has loaded their classes.
  const std::optional<hotspot_layout>& places();
  Result<std::vector<ParkedTask>> parked(const TaskSearch& search);

 private:
  // An object that stands for so many.
  struct Member {
    uint64_t object = 0;
    double stands_for = 1;
  };
  enum class State : uint8_t { kWaiting, kBlocked, kRunnable };

  void find_containers();
  void read_states();
  std::vector<Member> sample_of(uint64_t set, size_t wanted, double stands_for);
  void add_keys(uint64_t bin, double stands_for, std::vector<Member>& members);
  uint64_t threads_of(uint64_t container);
  std::optional<ParkedTask> read(uint64_t thread, const hotspot_layout& at, uint64_t time);
  const char* read_frames(uint64_t chunk, const hotspot_layout& at, uint64_t time,
                          std::vector<uint64_t>& frames);

  const Layout& layout_;
  const RuntimeHost& host_;
  Objects& objects_;
  Frames& frames_;
  std::optional<hotspot_layout> places_;
  uint64_t next_try_ = 0;
  uint64_t thread_class_ = 0;
  uint64_t registry_class_ = 0;  // of the containers that have threads of their own
  uint64_t root_class_ = 0;      // of the container of all other threads
  absl::flat_hash_map<uint32_t, State> states_;
  std::minstd_rand random_{static_cast<uint32_t>(monotonic_nanos())};
  CopiedMemory chunk_;
};

}  // namespace podprof::agent::hotspot
