#pragma once

#include "common/profile/profile.h"

namespace podprof::profile {

// Leaves the profile only the samples that have this label.
void keep_label(Profile& profile, std::string_view key, std::string_view value);

}  // namespace podprof::profile
