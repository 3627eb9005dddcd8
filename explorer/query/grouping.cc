#include "explorer/query/grouping.h"

#include <algorithm>
#include <array>
#include <map>

#include "explorer/query/selection.h"

namespace podprof::query {

Result<Grouping> parse_grouping(const Dataset& data, const std::vector<std::string>& keys) {
  constexpr std::array<std::string_view, 4> kGranularities{"function", "line", "file", "binary"};
  Grouping grouping;
  bool has_granularity = false;
  for (const std::string& key : keys) {
    const auto* granularity = std::ranges::find(kGranularities, key);
    if (granularity == kGranularities.end()) {
      PODPROF_TRY(check_attribute(data, key));
      grouping.attributes.push_back(key);
    } else if (std::exchange(has_granularity, true)) {
      return bad_input("group by only one of function, line, file and binary");
    } else {
      grouping.granularity = static_cast<Granularity>(granularity - kGranularities.begin());
    }
  }
  return grouping;
}

Groups::Groups(const Dataset& data, std::vector<std::string> attribute_keys)
    : keys(std::move(attribute_keys)) {
  std::map<std::vector<std::string>, uint32_t> known;
  std::vector<std::string> tuple(keys.size());
  for (uint32_t context = 0; context < data.contexts.size(); ++context) {
    for (size_t i = 0; i < keys.size(); ++i) tuple[i] = data.attribute(context, keys[i]);
    const auto [group, is_new] = known.try_emplace(tuple, values.size());
    if (is_new) values.push_back(tuple);
    of_context.push_back(group->second);
  }
}

std::string Groups::name(uint32_t group) const {
  std::string name;
  for (size_t i = 0; i < keys.size(); ++i)
    name += (i == 0 ? "" : ", ") + attribute_text(keys[i], values[group][i]);
  return keys.empty() ? "All samples" : name;
}

std::string attribute_text(const std::string& key, const std::string& value) {
  return key + "=" + (value.empty() ? "(none)" : value);
}

}  // namespace podprof::query
