#include "common/profile/string_table.h"

namespace podprof::profile {

StringId StringTable::intern(std::string_view text) {
  if (const std::optional<StringId> known = find(text)) return *known;
  const auto id = static_cast<StringId>(strings_.size());
  ids_.emplace(strings_.emplace_back(text), id);
  return id;
}

std::optional<StringId> StringTable::find(std::string_view text) const {
  const auto found = ids_.find(text);
  if (found == ids_.end()) return std::nullopt;
  return found->second;
}

}  // namespace podprof::profile
