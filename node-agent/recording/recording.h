#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>

#include "common/profile/profile_type.h"
#include "node-agent/recording/stack.h"
#include "node-agent/recording/titles.h"

namespace podprof::agent {

// The samples of one window, summed by type, stack and thread, and not yet named. For one thread at a time.
class Recording {
 public:
  // In the order of the type's sample types.
  using Values = std::array<int64_t, profile::kMaxValuesOfType>;
  struct Key {
    uint32_t stack = 0;
    uint32_t thread = 0;
    thread_state state = THREAD_RUNNING;
    profile::ProfileType type{};

    bool operator==(const Key&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Key& key) {
      return Hash::combine(std::move(hash), key.stack, key.thread, key.state, key.type);
    }
  };
  struct Sample {
    Key key;
    Values values{};
    uint64_t stacks_taken = 0;
  };
  struct Source {
    std::shared_ptr<CodeSource> source;
    std::vector<std::pair<uint64_t, uint32_t>> frames;  // address and index
  };
  // Stands for the missing root of a stack.
  static constexpr uint32_t kTruncated = UINT32_MAX;

  // It has room for `scale` ordinary windows.
  explicit Recording(size_t scale = 1);

  // The index of the sample with this type, stack and state.
  uint32_t sample_of(profile::ProfileType type, const Stack& stack, thread_state state = THREAD_RUNNING);
  // The same, for a stack that was just taken. Those are what the quality counts.
  uint32_t count_taken(profile::ProfileType type, const Stack& stack, thread_state state = THREAD_RUNNING);
  // For so many stacks that are all the same.
  uint32_t count_several(profile::ProfileType type, const Stack& stack, uint64_t count,
                         thread_state state = THREAD_RUNNING);
  void add(uint32_t sample, const Values& values);
  // Their times are on the monotonic clock.
  void add_event(const profile::Event& event);
  void add_event(const profile::AllocationEvent& event);

  // From 0 to 1, at which it cuts new stacks to their leaf. 0 once it has stopped growing.
  [[nodiscard]] double fullness() const;
  // About how much more memory it takes to name and encode it.
  [[nodiscard]] size_t bytes_to_name() const;
  // Brings its limits down to what it holds.
  void stop_growing();

  absl::flat_hash_map<Frame, uint32_t> frames;
  absl::flat_hash_map<CodeSource*, Source> sources;
  absl::flat_hash_map<std::vector<uint32_t>, uint32_t> stacks;
  absl::flat_hash_map<ThreadLabels, uint32_t> threads;
  std::vector<Sample> samples;
  std::vector<profile::Event> timeline;
  std::vector<profile::AllocationEvent> allocations;
  profile::Quality quality;

 private:
  // Past these, totals stay right and detail is given up.
  struct Limits {
    size_t stored_frames = 0;
    size_t distinct_frames = 0;
    size_t samples = 0;
    size_t events = 0;
  };

  uint32_t stack_of(const Stack& stack);
  uint32_t frame_of(const Frame& frame, bool may_add);
  uint32_t thread_of(const ThreadLabels& thread, Key key);
  bool has_room_for_event();
  void note_limit(const char* reason, const char* message);

  absl::flat_hash_map<Key, uint32_t> sample_indexes_;
  std::vector<uint32_t> scratch_;  // the last stack, as it was stored
  TitleLimit titles_;
  size_t stored_frames_ = 0;
  Limits limits_;
  bool stopped_growing_ = false;
};

// The window under way, and the one after a cut that is planned but has not been made yet.
struct Recordings {
  Recording current;
  Recording next;
  uint64_t planned_cut = UINT64_MAX;

  Recording& at(uint64_t time) { return time < planned_cut ? current : next; }
};

}  // namespace podprof::agent
