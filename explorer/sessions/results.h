#pragma once

#include <optional>
#include <string>

#include "common/api/session.h"
#include "common/kube/client.h"

namespace podprof::sessions {

// The shared explorer, where it is an aggregated API.
inline constexpr std::string_view kExplorerApiVersion = "explorer.podprof.dev/v1alpha1";

// `NAME` or `NAME@RUN`: what follows "session/".
struct RunName {
  std::string name;
  int64_t run = 0;  // 0 for the latest
};
Result<RunName> parse_run_name(const std::string& reference);
// The run that is meant, if the session has had it.
Result<int64_t> choose_run(const api::ProfileSession& session, int64_t run);

// Refuses what could be no object's name, before it goes into a path.
Result<> check_name(std::string_view what, const std::string& name);

// The session of that name. If it has been deleted and its results are retained, as much of it as they tell.
// RunRecords are looked for in `install_namespace`, or with none everywhere. Fails with NoSuchSession.
Result<api::ProfileSession> find_session(kube::Client& client, const std::string& ns, const std::string& name,
                                         const std::string& install_namespace = {});

// Every store that may hold results of the session.
std::vector<api::StoreRef> stores_of(const api::ProfileSession& session);

}  // namespace podprof::sessions
