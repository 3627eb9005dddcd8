#include "common/base/version.h"

namespace podprof {

std::string_view version() { return PODPROF_VERSION; }

}  // namespace podprof
