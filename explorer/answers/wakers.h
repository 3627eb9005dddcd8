#pragma once

#include "explorer/answers/answers.h"
#include "explorer/query/lanes.h"

namespace podprof::answers {

Result<Json> wakers(const Reading& reading, Fields& request);

// For the flame chart: the ends of the longest waits in view, where one lane's thread woke another's.
Json describe_wakes(const query::Dataset& data, const query::Groups& groups,
                    std::span<const query::Lane> lanes, const query::TimeRange& view, int64_t pixel);

}  // namespace podprof::answers
