#include "explorer/library/sums.h"

#include <algorithm>

#include "explorer/query/dataset_builder.h"

namespace podprof::library {
namespace {

// Shorter pieces change by the minute, so their sum is not worth keeping.
constexpr int64_t kShortestKept = 600'000'000'000;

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

Result<query::Rollup> Sums::add_stacks(std::vector<ReadyPiece> pieces) {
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
