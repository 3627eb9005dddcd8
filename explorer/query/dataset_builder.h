#pragma once

#include <memory>
#include <string_view>

#include "common/base/error.h"
#include "explorer/query/dataset.h"

namespace podprof::query {

// Merges profiles one at a time, so that only one need be in memory beside the dataset.
class DatasetBuilder {
 public:
  DatasetBuilder();
  ~DatasetBuilder();
  DatasetBuilder(const DatasetBuilder&) = delete;
  DatasetBuilder& operator=(const DatasetBuilder&) = delete;

  // `source` becomes the attribute of that name. A profile that is refused adds nothing.
  Result<> add(const profile::Profile& profile, std::string_view source);
  Dataset build() &&;

 private:
  class Merger;
  std::unique_ptr<Merger> merger_;
};

}  // namespace podprof::query
