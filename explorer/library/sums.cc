#include "explorer/library/sums.h"

#include <algorithm>
#include <map>

#include "common/base/clock.h"
#include "common/base/parallel.h"
#include "explorer/query/dataset_builder.h"

namespace podprof::library {
namespace {

// Shorter pieces change by the minute, so their sum is not worth keeping.
constexpr int64_t kShortestKept = 10 * kMinute;
constexpr size_t kMostInShortStretches = 72;
constexpr size_t kSumsAtOnce = 2;  // each takes memory

std::string key_of(std::span<const ReadyPiece> pieces) {
  std::string key;
  for (const ReadyPiece& piece : pieces) key += piece.key;
  return key;
}

}  // namespace

Result<> Sums::check_size(size_t bytes) const {
  if (bytes <= most_bytes_) return {};
  return past_limit("the range has too many distinct stacks for this view",
                    "choose a shorter time range, or raise the chart's explorer.cacheSize");
}

Result<ReadyPiece> Sums::add_stretch(std::span<const ReadyPiece> hours) {
  if (hours.size() == 1) return hours.front();
  ReadyPiece joined{key_of(hours), kHour};
  joined.rollup = partial_.find(joined.key);
  if (joined.rollup) return joined;
  query::RollupBuilder builder;
  for (const ReadyPiece& hour : hours) {
    PODPROF_TRY(builder.add_stacks(hour.rollup->unpack()));
    PODPROF_TRY(check_size(builder.bytes()));
  }
  joined.rollup = std::make_shared<query::PackedRollup>(std::move(builder).build());
  partial_.put(joined.key, joined.rollup, joined.rollup->bytes());
  return joined;
}

Result<std::vector<ReadyPiece>> Sums::with_hours_joined(std::vector<ReadyPiece> pieces) {
  const int64_t length = pieces.size() > kMostInShortStretches ? 24 * kHour : 4 * kHour;
  std::map<int64_t, std::vector<ReadyPiece>, std::greater<>> by_stretch;
  std::erase_if(pieces, [&](const ReadyPiece& piece) {
    if (piece.length_nanos == kHour)
      by_stretch[piece.rollup->unpack_minutes().profile.time_nanos / length].push_back(piece);
    return piece.length_nanos == kHour;
  });
  std::vector<std::span<const ReadyPiece>> stretches;
  stretches.reserve(by_stretch.size());
  for (const auto& [start, hours] : by_stretch) stretches.emplace_back(hours);
  const size_t first = pieces.size();
  pieces.resize(first + stretches.size());
  const auto join = [&](size_t index) -> Result<> {
    PODPROF_ASSIGN(pieces[first + index], add_stretch(stretches[index]));
    return {};
  };
  PODPROF_TRY(in_parallel(stretches.size(), join, kSumsAtOnce));
  return pieces;
}

Result<query::Rollup> Sums::add_stacks(std::vector<ReadyPiece> pieces) {
  PODPROF_ASSIGN(pieces, with_hours_joined(std::move(pieces)));
  std::ranges::stable_sort(pieces, std::greater(), &ReadyPiece::length_nanos);
  const auto first = [&](size_t count) { return key_of(std::span(pieces).first(count)); };
  size_t done = pieces.size();
  std::shared_ptr<const query::PackedRollup> so_far;
  while (done > 0 && !(so_far = partial_.find(first(done)))) --done;
  while (true) {
    query::RollupBuilder builder;
    if (so_far) PODPROF_TRY(builder.add_stacks(so_far->unpack()));
    const int64_t length = done < pieces.size() ? pieces[done].length_nanos : 0;
    for (; done < pieces.size() && (pieces[done].length_nanos == length || length < kShortestKept); ++done) {
      PODPROF_TRY(builder.add_stacks(pieces[done].rollup->unpack()));
      PODPROF_TRY(check_size(builder.bytes()));
    }
    query::Rollup sum = std::move(builder).build();
    if (length >= kShortestKept) {
      so_far = std::make_shared<query::PackedRollup>(sum);
      partial_.put(first(done), so_far, so_far->bytes());
    }
    if (done == pieces.size()) return sum;
  }
}

Result<query::Dataset> Sums::add_up(std::vector<ReadyPiece> pieces, Shape shape, const std::string& source) {
  if (shape == Shape::kMinutes) {
    query::RollupBuilder sum;
    for (const ReadyPiece& piece : pieces) {
      PODPROF_TRY(sum.add_minutes(piece.rollup->unpack_minutes()));
      PODPROF_TRY(check_size(sum.bytes()));
    }
    return dataset_of_minutes(std::move(sum).build(), source);
  }
  query::DatasetBuilder builder;
  if (shape == Shape::kStacks) {
    PODPROF_ASSIGN(const query::Rollup sum, add_stacks(std::move(pieces)));
    PODPROF_TRY(builder.add(sum.profile, source));
    return std::move(builder).build();
  }
  size_t bytes = 0;
  for (const ReadyPiece& piece : pieces) {
    if (!piece.rollup->has_time()) continue;
    const query::Rollup rollup = piece.rollup->unpack();
    PODPROF_TRY(check_size(bytes += rollup.bytes()));
    PODPROF_TRY(builder.add(rollup.profile, source));
  }
  return std::move(builder).build();
}

}  // namespace podprof::library
