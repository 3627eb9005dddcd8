#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "bpf/records.h"
#include "node-agent/spans/span.h"
#include "node-agent/symbols/code_source.h"
#include "node-agent/targets/target.h"

namespace podprof::agent {

struct Frame {
  CodeSource* source = nullptr;  // none for an address outside all code
  uint64_t address = 0;

  bool operator==(const Frame&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Frame& frame) {
    return Hash::combine(std::move(hash), frame.source, frame.address);
  }
};

// What a thread's samples are labelled with.
struct ThreadLabels {
  uint32_t target = 0;
  uint32_t inner_pid = 0;
  uint32_t inner_tid = 0;
  std::string thread_name;
  std::string executable;
  std::string_view runtime = "native";
  std::shared_ptr<const Labels> service;  // as the process has published it
  Span span;

  bool operator==(const ThreadLabels&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const ThreadLabels& labels) {
    return Hash::combine(std::move(hash), labels.target, labels.inner_tid, labels.thread_name,
                         labels.span.trace_id, labels.span.span_id);
  }
};

inline ThreadLabels labels_of(const identity& who) {
  return {who.target, who.inner_pid, who.inner_tid, std::string(who.comm, strnlen(who.comm, COMM_BYTES))};
}

// Where a thread was. It keeps its frames' sources alive.
struct Stack {
  ThreadLabels thread;
  std::vector<Frame> frames;  // leaf first
  std::vector<std::shared_ptr<CodeSource>> sources;
  bool whole = false;
};

enum Column : uint8_t { kSamples, kCpuNanos, kOffCpuNanos, kAllocObjects, kAllocBytes, kColumns };

// The samples of one window, summed by stack and thread, and not yet named.
class Recording {
 public:
  struct Key {
    uint32_t stack = 0;
    uint32_t thread = 0;
    thread_state state = THREAD_RUNNING;

    bool operator==(const Key&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Key& key) {
      return Hash::combine(std::move(hash), key.stack, key.thread, key.state);
    }
  };
  struct Sample {
    Key key;
    std::array<int64_t, kColumns> values{};
    uint64_t stacks_taken = 0;
  };
  // Stands for the missing root of a stack.
  static constexpr uint32_t kTruncated = UINT32_MAX;

  // The index of the sample with this stack and state.
  uint32_t sample_of(const Stack& stack, thread_state state);
  // The same, for a stack that was just taken. Those are what the quality counts.
  uint32_t count_taken(const Stack& stack, thread_state state);
  void add(uint32_t sample, Column column, int64_t value) { samples[sample].values[column] += value; }
  // Its time is on the monotonic clock.
  void add_event(const profile::Event& event);

  // About how much more memory it takes to name and encode it.
  [[nodiscard]] size_t bytes_to_name() const;
  // Brings its limits down to what it holds.
  void stop_growing();

  absl::flat_hash_map<Frame, uint32_t> frames;
  absl::flat_hash_map<std::vector<uint32_t>, uint32_t> stacks;
  absl::flat_hash_map<ThreadLabels, uint32_t> threads;
  std::vector<Sample> samples;
  std::vector<profile::Event> timeline;
  profile::Quality quality;

 private:
  // Past these, totals stay right and detail is given up. Together they take about 80 MB.
  struct Limits {
    size_t stored_frames = 6'000'000;
    size_t distinct_frames = 300'000;
    size_t samples = 200'000;
    size_t events = 1'000'000;
  };

  uint32_t stack_of(const Stack& stack);
  uint32_t frame_of(const Frame& frame, bool may_add);
  void note_limit(const char* reason, const char* message);

  absl::flat_hash_map<Key, uint32_t> sample_indexes_;
  absl::flat_hash_map<CodeSource*, std::shared_ptr<CodeSource>> sources_;
  std::vector<uint32_t> scratch_;
  size_t stored_frames_ = 0;
  Limits limits_;
  bool stopped_growing_ = false;
};

}  // namespace podprof::agent
