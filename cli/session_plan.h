#pragma once

#include <string>

#include "cli/options.h"
#include "common/base/error.h"
#include "common/kube/meta.h"

// From flags to a ProfileSession, with no cluster.
namespace podprof::cli {

// `deploy/checkout`.
struct NamedTarget {
  kube::Resource resource;
  std::string name;
};
Result<NamedTarget> parse_target(const std::string& text);

// kubectl's notation: `app=web,tier!=db,track in (a,b)`.
Result<kube::Json> parse_selector(const std::string& text);

// A session of two seconds, yet without a target, that soon deletes itself if nobody else does.
kube::Json brief_session(const std::string& name, const std::vector<std::string>& types);

// A valid session: `saved`, which may be null, with the flags laid over it.
Result<kube::Json> plan_session(const CaptureOptions& flags, const kube::Json& saved);

}  // namespace podprof::cli
