#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/api/node_capture.h"
#include "operator/config.h"
#include "operator/sessions/node_status.h"

// Everything that writes into a session's status.
namespace podprof::control {

// A session's state in one line.
struct Summary {
  std::string phase;
  std::string reason;
  std::string message;
};

Summary summary_of(const api::SessionStatus& status);

// Sets the phase, observedGeneration and all four conditions, so that they always agree.
void set_conditions(api::SessionStatus& status, const api::ProfileSession& session, const Summary& summary,
                    Time now);

// Sets what is counted from the nodes. `tally` is the sum of theirs.
void set_totals(api::SessionStatus& status, api::Tally tally, const std::vector<NodeStatus>& states);

// Makes status.push follow output.push, with a reason for each backend that the session cannot use.
void list_backends(api::SessionStatus& status, const api::ProfileSession& session, const Config& config);
// A backend never changes the phase or the reason, only the message.
Summary with_push_trouble(Summary summary, const api::SessionStatus& status);

}  // namespace podprof::control
