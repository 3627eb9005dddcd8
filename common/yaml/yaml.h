#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "common/base/error.h"
#include "common/base/file.h"

// YAML as kubectl reads it: each document stands for one JSON value.
namespace podprof::yaml {

inline constexpr size_t kMaxBytes = 8 * kMebibyte;

// Leaves out empty documents. Refuses a repeated key, and aliases that expand without bound.
Result<std::vector<nlohmann::json>> parse_documents(std::string_view text);

// One document, with every string quoted that a reader would otherwise take for another type.
std::string to_yaml(const nlohmann::json& value);

}  // namespace podprof::yaml
