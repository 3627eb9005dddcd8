#include "explorer/library/plan.h"

#include <absl/hash/hash.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/base/clock.h"
#include "explorer/query/rollup.h"

namespace podprof::library {
namespace {

// The start and length of the longest round stretch that holds the time, lies in the range, and is over.
std::pair<int64_t, int64_t> slot_of(int64_t time, const query::TimeRange& range, int64_t now) {
  for (const int64_t length : {60 * kMinute, 10 * kMinute}) {
    const int64_t start = time - (time % length);
    if (start >= range.from && start + length <= std::min(range.to, now)) return {start, length};
  }
  return {time - (time % kMinute), kMinute};
}

// The places are spelt out, so that not even a collision of hashes crosses from one session to another.
std::string key_of(const Plan& plan, const Piece& piece) {
  std::set<std::string_view> places;
  size_t hash = 0;
  for (const Window* window : piece.windows) {
    places.insert(window->place->id);
    hash += absl::HashOf(window->name, window->bytes);
  }
  return fmt::format("{} {}\n{} {:x} {} {}\n{}:{}{}", plan.detailed,
                     absl::StrJoin(places, " ", absl::StreamFormatter()), piece.windows.size(), hash,
                     piece.clip.from, piece.clip.to, plan.service.size(), plan.service,
                     absl::StrJoin(plan.before, std::string(1, '\0')));
}

}  // namespace

bool DetailLimits::admit(const std::vector<const Window*>& found) const {
  int64_t bytes = 0;
  for (const Window* window : found) bytes += window->bytes;
  return found.size() <= windows && bytes <= stored_bytes;
}

bool is_fleeting(const std::string& condition) {
  const Result<query::Condition> parsed = query::parse_condition(condition);
  return parsed && std::ranges::count(query::kFleetingAttributes, parsed->key) > 0;
}

void divide(Plan& plan, int64_t now_nanos) {
  if (plan.detailed) {
    plan.pieces = {{.windows = plan.found.windows}};
  } else {
    std::map<std::pair<int64_t, int64_t>, Piece, std::greater<>> slots;
    for (const Window* window : plan.found.windows) {
      const query::TimeRange clip{window->start_nanos < plan.range.from ? plan.range.from : INT64_MIN,
                                  window->end_nanos > plan.range.to ? plan.range.to : INT64_MAX};
      // Those at each edge stand apart, under a length that no slot has.
      const std::pair edge(clip.to == INT64_MAX ? clip.from : clip.to,
                           clip.from == INT64_MIN ? int64_t{0} : int64_t{1});
      Piece& piece = slots[clip.bounded() ? edge : slot_of(window->start_nanos, plan.range, now_nanos)];
      piece.clip = clip;
      piece.windows.push_back(window);
    }
    for (auto& [slot, piece] : slots) {
      piece.length_nanos = piece.clip.bounded() ? 0 : slot.second;
      plan.pieces.push_back(std::move(piece));
    }
  }
  for (Piece& piece : plan.pieces) piece.key = key_of(plan, piece);
}

}  // namespace podprof::library
