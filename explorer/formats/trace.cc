#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "explorer/formats/export.h"
#include "explorer/formats/text.h"
#include "explorer/query/lanes.h"
#include "explorer/query/threads.h"

namespace podprof::formats {
namespace {

// A timer's jitter, as a fraction of a slice, which is not worth showing as a gap.
constexpr int64_t kJitterDivisor = 4;

class TraceWriter {
 public:
  explicit TraceWriter(const query::Selection& selection)
      : selection_(selection), data_(selection.data()), origin_(data_.start_nanos()) {}

  void add_lane(const query::Lane& lane, const std::string& process, const std::string& track) {
    // Numbers of our own, since real ids repeat from container to container.
    const auto [entry, is_new] = processes_.try_emplace(process, next_id_);
    pid_ = entry->second;
    next_id_ += is_new ? 1 : 0;
    tid_ = next_id_++;
    if (is_new) add_name("process_name", process);
    add_name("thread_name", track);
    const query::Slice* previous = nullptr;
    for (const query::Slice& slice : lane.slices) {
      if (previous != nullptr && !follows(*previous, slice)) move_to({}, previous->end_nanos);
      move_to(shown_frames(slice.stack), slice.start_nanos);
      previous = &slice;
    }
    if (previous != nullptr) move_to({}, previous->end_nanos);
  }

  std::string finish() && {
    return fmt::format(R"({{"displayTimeUnit":"ms","otherData":{{"start":"{}"}},"traceEvents":[{}]}})"
                       "\n",
                       format_time(origin_), events_);
  }

 private:
  [[nodiscard]] bool follows(const query::Slice& earlier, const query::Slice& later) const {
    return selection_.column().timing == query::Timing::kCpuSamples &&
           later.start_nanos - earlier.end_nanos <=
               (earlier.end_nanos - earlier.start_nanos) / kJitterDivisor;
  }

  [[nodiscard]] std::vector<const query::Frame*> shown_frames(uint32_t stack) const {
    std::vector<const query::Frame*> frames;
    for (const uint32_t frame : data_.stack(stack)) {
      if (selection_.shows(frame)) frames.push_back(&data_.frames[frame]);
    }
    return frames;
  }

  void add_event(std::string_view phase, std::string_view fields) {
    events_ += fmt::format(R"({}{{"ph":"{}","pid":{},"tid":{},{}}})", events_.empty() ? "\n" : ",\n", phase,
                           pid_, tid_, fields);
  }

  void add_name(std::string_view kind, std::string_view name) {
    add_event("M", fmt::format(R"("name":"{}","args":{{"name":{}}})", kind, json_string(name)));
  }

  // Ends the open calls that `frames` does not share, and begins the rest of it.
  void move_to(std::vector<const query::Frame*> frames, int64_t time_nanos) {
    const size_t shared =
        std::ranges::mismatch(open_, frames, {}, &query::Frame::name, &query::Frame::name).in1 -
        open_.begin();
    const auto add_edge = [&](std::string_view phase, const query::Frame& frame) {
      add_event(phase, fmt::format(R"("ts":{:.3f},"cat":"{}","name":{})",
                                   static_cast<double>(time_nanos - origin_) / 1e3,
                                   name_of(frame.frame_class), json_string(data_.text(frame.name))));
    };
    for (size_t i = open_.size(); i-- > shared;) add_edge("E", *open_[i]);
    for (size_t i = shared; i < frames.size(); ++i) add_edge("B", *frames[i]);
    open_ = std::move(frames);
  }

  const query::Selection& selection_;
  const query::Dataset& data_;
  int64_t origin_;
  std::string events_;
  std::map<std::string, int> processes_;
  int next_id_ = 1;
  int pid_ = 0;
  int tid_ = 0;
  std::vector<const query::Frame*> open_;
};

}  // namespace

Result<std::string> write_trace(const query::Selection& selection, const std::vector<std::string>& group_by) {
  PODPROF_ASSIGN(const query::Lanes lanes,
                 timeline_lanes(selection, group_by.empty() ? query::thread_keys() : group_by));
  TraceWriter writer(selection);
  for (const query::Lane& lane : lanes.lanes) {
    if (group_by.empty()) {
      const query::ThreadId thread = query::thread_of(lanes.groups.values[lane.group]);
      writer.add_lane(lane, thread.process(), fmt::format("{} ({})", thread.name, thread.id));
    } else {
      writer.add_lane(lane, selection.column().type, lanes.groups.name(lane.group));
    }
  }
  return std::move(writer).finish();
}

}  // namespace podprof::formats
