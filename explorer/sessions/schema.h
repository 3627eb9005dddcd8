#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "common/base/error.h"

namespace podprof::sessions {

// The CRDs that users write objects of, compiled in.
std::string_view crds_yaml();

// Whether the object is meant to be one of ours, however misspelt.
bool is_podprof_object(const nlohmann::json& object);

// What the API server would refuse in the object: one line for each problem, which names its field.
Result<std::vector<std::string>> schema_problems(const nlohmann::json& object);

}  // namespace podprof::sessions
