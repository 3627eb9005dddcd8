#pragma once

#include <map>
#include <set>

#include "common/api/session.h"
#include "common/kube/json.h"

// Sessions, pods and processes, as the page receives them.
namespace podprof::server {

inline constexpr std::chrono::minutes kRecently{30};

kube::Json describe(const api::ProfileSession& session);
kube::Json describe(const api::Process& process);

// The pods of a namespace that ran recently and have not opted out, and the processes that sessions saw in
// them.
class TargetList {
 public:
  void add_pod(const kube::Json& pod);
  // After the pods. A pod that is gone is known only from the sessions that saw it.
  void add_process(const api::Process& process);
  kube::Json describe() &&;

 private:
  std::map<std::string, kube::Json> targets_;
  std::set<std::string> opted_out_;
};

}  // namespace podprof::server
