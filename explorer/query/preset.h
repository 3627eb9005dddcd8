#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "explorer/query/filter.h"

namespace podprof::query {

// Filters under a name.
struct Preset {
  std::string name;
  std::string description;
  std::string type;  // if set, the filters apply to this profile type alone
  Filters filters;
};

// One preset from each YAML document.
Result<std::vector<Preset>> parse_presets(std::string_view yaml_text);

// Refuses a name that none of `known` has.
Result<Preset> find_preset(const std::vector<Preset>& known, const std::string& name);

// The text of config/presets, compiled in.
std::string_view built_in_presets_yaml();

}  // namespace podprof::query
