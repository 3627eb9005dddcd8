#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/api/results.h"
#include "common/base/error.h"
#include "common/profile/profile.h"

// Turns a profile into the bodies of requests that each keep within a backend's limits.
namespace podprof::push {

// Gzipped protobuf.
Result<std::vector<std::string>> otlp_bodies(const profile::Profile& profile, const api::BackendRef& backend);
// JSON, with a series for each container, program and profile type.
Result<std::vector<std::string>> pyroscope_bodies(profile::Profile profile, const api::BackendRef& backend);

// Passes `take` consecutive ranges that cover `count` samples. A range that it refuses is halved.
Result<> split_to_fit(size_t count, const api::BackendRef& backend,
                      const std::function<bool(size_t begin, size_t end)>& take);

}  // namespace podprof::push
