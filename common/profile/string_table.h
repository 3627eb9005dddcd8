#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace podprof::profile {

using StringId = uint32_t;

// Holds each distinct string once. Id 0 is the empty string, and views stay valid as the table grows.
class StringTable {
 public:
  StringTable() { intern(""); }
  StringTable(StringTable&&) noexcept = default;
  StringTable& operator=(StringTable&&) noexcept = default;

  StringId intern(std::string_view text);
  [[nodiscard]] std::optional<StringId> find(std::string_view text) const;
  std::string_view operator[](StringId id) const { return strings_[id]; }
  [[nodiscard]] size_t size() const { return strings_.size(); }

 private:
  std::deque<std::string> strings_;
  absl::flat_hash_map<std::string_view, StringId> ids_;
};

}  // namespace podprof::profile
