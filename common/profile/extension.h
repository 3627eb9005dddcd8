#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "common/profile/pprof.pb.h"
#include "common/profile/profile.h"

// The parts of podprof's own message, to and from the wire. For the pprof reader and writer only.
namespace podprof::profile {

uint32_t extend_checksum(uint32_t checksum, std::string_view encoded_sample);

void write_origin(const Origin& origin, pprof::Origin& wire);
Origin read_origin(const pprof::Origin& wire);

void write_quality(const Quality& quality, pprof::Quality& wire);
Quality read_quality(const pprof::Quality& wire);

void write_timeline(std::vector<Event> events, int64_t start_nanos, pprof::Timeline& wire);
Result<std::vector<Event>> read_timeline(const pprof::Timeline& wire, int64_t start_nanos,
                                         size_t sample_count);

}  // namespace podprof::profile
