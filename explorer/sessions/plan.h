#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/kube/meta.h"

// From flags to a ProfileSession, with no cluster.
namespace podprof::sessions {

// What `run` and the explorer's form put in a session. An empty text leaves the field to the file, or to its
// default.
struct CaptureOptions {
  std::string target;
  std::string selector;
  std::vector<std::string> pods;
  std::string file;
  std::string name;
  std::vector<std::string> types;
  std::optional<int> frequency;
  std::string duration;
  std::string start_deadline;
  std::string ttl;
  std::string store;
  std::vector<std::string> containers;
  std::vector<std::string> processes;
  std::optional<int> max_pods;
  bool dry_run = false;
};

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

}  // namespace podprof::sessions
