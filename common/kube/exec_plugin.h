#pragma once

#include "common/kube/connection.h"
#include "common/kube/meta.h"

namespace podprof::kube {

// Runs a kubeconfig's credential plugin and gives the connection what it returns: a client certificate,
// or a token that is fetched again when it expires or is refused.
// `exec` is the user's section of that name, and `cluster` what the plugin may be told about the cluster.
Result<> use_exec_plugin(const Json& exec, const Json& cluster, Connection& connection);

}  // namespace podprof::kube
