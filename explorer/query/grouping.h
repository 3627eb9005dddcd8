#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "explorer/query/dataset.h"

namespace podprof::query {

// What makes two frames the same.
enum class Granularity : uint8_t { kFunction, kLine, kFile, kBinary };

struct Grouping {
  std::vector<std::string> attributes;
  Granularity granularity = Granularity::kFunction;
};

// From `--group-by`: any attributes, and at most one of function, line, file and binary.
Result<Grouping> parse_grouping(const Dataset& data, const std::vector<std::string>& keys);

// A dataset's contexts, divided by the values of some attributes.
struct Groups {
  Groups() = default;
  Groups(const Dataset& data, std::vector<std::string> attribute_keys);

  std::vector<std::string> keys;
  std::vector<std::vector<std::string>> values;  // for each group, one for each key
  std::vector<uint32_t> of_context;

  // "k8s.pod.name=web-0, thread.name=main", or "All samples" where there are no keys.
  [[nodiscard]] std::string name(uint32_t group) const;
};

// "key=value", or "key=(none)".
std::string attribute_text(const std::string& key, const std::string& value);

}  // namespace podprof::query
