#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/kube/connection.h"

namespace podprof::kube {

// Returns a variable's value, or "".
using Environment = std::function<std::string(const char* name)>;

// kubectl's flags of the same names.
struct KubeconfigChoice {
  std::string kubeconfig;
  std::string context;
};

struct Context {
  std::string name;
  std::string ns;
  Connection connection;
  std::vector<std::string> warnings;  // fields that kubectl would silently ignore
};

// Finds the cluster as kubectl does: --kubeconfig, else the files of $KUBECONFIG merged, else
// ~/.kube/config, else the pod's service account. Runs the user's exec plugin, if there is one.
Result<Context> load_context(const KubeconfigChoice& choice, const Environment& environment);

// The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose for a server, or "". Loopback has none.
std::string proxy_from_environment(const std::string& server_url, const Environment& environment);

}  // namespace podprof::kube
