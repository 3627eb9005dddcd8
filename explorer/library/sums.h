#pragma once

#include "common/base/cache.h"
#include "explorer/library/library.h"
#include "explorer/query/packed_rollup.h"

namespace podprof::library {

// A piece that has been read.
struct ReadyPiece {
  std::string key;
  int64_t length_nanos = 0;
  std::shared_ptr<const query::PackedRollup> rollup;
};

// Adds pieces up to a dataset. It keeps the sums of a range's long pieces, which stay the same while the
// range moves on, and those of round stretches of hours, which other ranges hold too. Any thread may call it.
class Sums {
 public:
  Sums(size_t cache_bytes, size_t most_bytes_in_sum)
      : partial_(cache_bytes), most_bytes_(most_bytes_in_sum) {}

  Result<query::Dataset> add_up(std::vector<ReadyPiece> pieces, Shape shape, const std::string& source);

 private:
  Result<query::Rollup> add_stacks(std::vector<ReadyPiece> pieces);
  Result<ReadyPiece> add_stretch(std::span<const ReadyPiece> hours);
  Result<std::vector<ReadyPiece>> with_hours_joined(std::vector<ReadyPiece> pieces);
  [[nodiscard]] Result<> check_size(size_t bytes) const;

  Cache<query::PackedRollup> partial_;
  size_t most_bytes_;
};

}  // namespace podprof::library
