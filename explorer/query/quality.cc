#include "explorer/query/quality.h"
#include "common/reasons/capture.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "common/profile/profile_type.h"
#include "explorer/query/tasks.h"

namespace podprof::query {
namespace {

// Smaller faults than this move no share by a visible amount.
constexpr double kNoticeableShare = 0.02;

// The notices and causes of loss that concern some types alone, with an entry for each.
struct Concern {
  std::string_view reason;
  std::string_view type;
};
constexpr std::array kConcerns{
    Concern{reason::kAllocEstimated, "alloc"},         Concern{reason::kAllocatorNotFound, "alloc"},
    Concern{reason::kUprobesRestricted, "alloc"},      Concern{reason::kUprobesUnavailable, "alloc"},
    Concern{reason::kTooManyProbedProcesses, "alloc"}, Concern{reason::kProbePreempted, "alloc"},
    Concern{reason::kManagedHeapNotProbed, "alloc"},   Concern{reason::kTooManyThreads, "off-cpu"},
    Concern{reason::kHeapSamplingOff, "heap"},         Concern{reason::kHeapNotRead, "heap"},
    Concern{reason::kHeapEstimated, "heap"},           Concern{reason::kHeapNotFollowed, "heap"},
    Concern{reason::kTasksNotRead, "task-waits"},      Concern{reason::kGoroutinesNotRead, "goroutines"},
    Concern{reason::kUprobesRestricted, "heap"},       Concern{reason::kUprobesUnavailable, "heap"},
    Concern{reason::kProbePreempted, "heap"},          Concern{reason::kTooManyThreads, "wakers"},
    Concern{reason::kProbesDelayed, "alloc"},          Concern{reason::kProbesDelayed, "heap"}};

// As in a session's `types`.
std::string_view profile_type_of(const Column& column) {
  const profile::ProfileTypeInfo* known = profile::type_with_sample_type(column.type);
  return known != nullptr ? known->name : std::string_view(column.type);
}

bool concerns(std::string_view reason, std::string_view type) {
  return std::ranges::count(kConcerns, reason, &Concern::reason) == 0 ||
         std::ranges::any_of(kConcerns,
                             [&](const Concern& each) { return each.reason == reason && each.type == type; });
}

size_t count_missing_parts(const Dataset& data) {
  // Nodes may share a window's start, so each part should be seen as often as the commonest one.
  std::map<std::tuple<std::string, int64_t, int64_t, uint32_t>, std::map<uint32_t, size_t>> results;
  for (const Window& window : data.windows) {
    if (const auto& origin = window.origin; origin && origin->parts > 1)
      ++results[{origin->session_uid, origin->run, window.start_nanos, origin->parts}][origin->part];
  }
  size_t missing = 0;
  for (const auto& [result, parts] : results) {
    size_t commonest = 0;
    size_t seen = 0;
    for (const auto& [part, count] : parts) {
      commonest = std::max(commonest, count);
      seen += count;
    }
    missing += std::max(commonest * std::get<uint32_t>(result), seen) - seen;
  }
  return missing;
}

// For the commonest cause. Results of 0.2 give no causes.
std::string remedy_for_cut_stacks(const profile::Quality& quality, std::string_view type) {
  constexpr auto kRemedies = std::to_array<std::pair<std::string_view, const char*>>({
      {reason::kTooManyStacks, "the agent's table of stacks was full, so use a shorter window"},
      {reason::kAgentMemoryShort, "the agent was short of memory, so raise its limit"},
      {reason::kCodeNotRead,
       "their programs were gone before the agent could open them, so give it more CPU"},
      {reason::kStackTooDeep, "they are deeper than is followed, and their innermost frames are right"},
      {reason::kStackNotCopied, "their outer part was paged out or too large to copy"},
      {reason::kNoUserStack, "only the kernel's frames are known, as for a 32-bit program"},
      {reason::kStackNotTaken, "the waits ended before their stacks were taken, so raise the frequency"},
      {reason::kLanguageFramesMissing,
       "what the interpreter was running could not be read, so check that its version is supported"},
  });
  std::string_view cause = quality.notices.contains(reason::kTooManyStacks) ? reason::kTooManyStacks : "";
  if (const auto found = quality.by_type.find(std::string(type));
      found != quality.by_type.end() && !found->second.incomplete.empty())
    cause = std::ranges::max_element(found->second.incomplete, {}, [](const auto& entry) {
              return entry.second;
            })->first;
  for (const auto& [known, remedy] : kRemedies) {
    if (known == cause) return remedy;
  }
  return "keep unwind tables or frame pointers in the code of their outermost frames";
}

void warn_of_stacks(const SelectionQuality& shares, const profile::Quality& quality, std::string_view type,
                    std::vector<Warning>& warnings) {
  if (const double cut = 1 - shares.complete_stacks; cut > kNoticeableShare) {
    warnings.push_back({fmt::format("{:.0f}% of {} stacks do not reach their root, and stand under {}",
                                    100 * cut, type, profile::kTruncatedFrame),
                        remedy_for_cut_stacks(quality, type)});
  }
  if (const double bare = 1 - shares.named_frames; bare > kNoticeableShare) {
    warnings.push_back(
        {fmt::format("{:.0f}% of frames have no name and are shown as file+offset", 100 * bare),
         "keep symbols or debug files in the image"});
  }
}

}  // namespace

std::optional<SelectionQuality> quality_of(const Selection& selection) {
  const Dataset& data = selection.data();
  if (!data.quality) return std::nullopt;
  std::vector<double> weights(data.stack_count());
  selection.for_each_sample([&](const Row& row, const Weight& weight) {
    weights[row.stack] += std::abs(static_cast<double>(weight.value));
  });
  const std::optional<StringId> truncated = data.symbols.strings.find(profile::kTruncatedFrame);
  double stacks = 0;
  double cut_stacks = 0;
  double frames = 0;
  double bare_frames = 0;
  for (uint32_t index = 0; index < weights.size(); ++index) {
    const double weight = weights[index];
    if (weight == 0) continue;
    stacks += weight;
    for (const uint32_t id : data.stack(index)) {
      const Frame& frame = data.frames[id];
      if (frame.name == truncated) {
        cut_stacks += weight;
      } else if (!frame.inlined) {
        frames += weight;
        bare_frames += frame.named ? 0 : weight;
      }
    }
  }
  const auto rest = [](double part, double whole) {
    return whole == 0 ? 1 : std::max(0.0, 1 - (part / whole));
  };
  return SelectionQuality{rest(cut_stacks, stacks), rest(bare_frames, frames)};
}

std::vector<Warning> quality_warnings(const Selection& selection) {
  const Dataset& data = selection.data();
  std::vector<Warning> warnings;
  if (const size_t missing = count_missing_parts(data); missing > 0)
    warnings.push_back(
        {fmt::format("parts missing from a split result: {}", missing), "read all its parts together"});
  const std::optional<SelectionQuality> shares = quality_of(selection);
  if (!data.quality || !shares) return warnings;
  const profile::Quality& quality = *data.quality;
  const std::string_view type = profile_type_of(selection.column());
  warn_of_stacks(*shares, quality, type, warnings);
  const std::string_view task = type == "off-cpu" && !data.find_column("task_wait") ? kind_of_task(data) : "";
  if (!task.empty()) {
    warnings.push_back(
        {fmt::format(
             "off-cpu does not see {} that waits for a lock, a queue or the network, as it is on no thread",
             task),
         "capture the type task-waits"});
  }
  for (const auto& [cause, count] : quality.lost) {
    if (count > 0 && concerns(cause, type))
      warnings.push_back({fmt::format("{} samples were lost ({})", count, cause),
                          "lower the frequency, narrow the target, or give the agent a CPU request"});
  }
  // A notice says what to do after its first colon.
  for (const auto& [reason, notice] : quality.notices) {
    if (!concerns(reason, type)) continue;
    const size_t colon = notice.find(": ");
    warnings.push_back({notice.substr(0, colon), colon == std::string::npos ? "" : notice.substr(colon + 2)});
  }
  return warnings;
}

std::optional<Warning> timeline_warning(const Selection& selection) {
  const Dataset& data = selection.data();
  const Column& column = selection.column();
  if (column.is_level()) return std::nullopt;
  const auto lacks_timeline = [&](const Window& window) {
    bool has_values = false;
    for (uint32_t row = window.first_row; row < window.end_row; ++row) {
      if (selection.is_timed(data.rows[row])) return false;
      has_values |= column.values[row] != 0;
    }
    return has_values;
  };
  if (std::ranges::none_of(data.windows, lacks_timeline)) return std::nullopt;
  return Warning{
      fmt::format("{} has no timeline in this profile, so each window's total is spread evenly over it",
                  column.timing == Timing::kAllocations ? "memory" : column.type),
      "compare whole windows, since every part of one has the same shares"};
}

}  // namespace podprof::query
