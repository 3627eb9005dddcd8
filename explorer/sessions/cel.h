#pragma once

#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "common/base/error.h"

namespace podprof::sessions {

// Evaluates one of the CRDs' validation rules, so that the CRDs stay the only statement of them. It knows
// the part of CEL that they use, and fails on anything else. A rule that meets a wrong type does not hold.
Result<bool> rule_holds(std::string_view rule, const nlohmann::json& self);

}  // namespace podprof::sessions
