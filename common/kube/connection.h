#pragma once

#include <memory>
#include <string>

#include "common/http/client.h"

namespace podprof::kube {

// Supplies the bearer token. It is called for every request, from several threads.
class TokenSource {
 public:
  virtual ~TokenSource() = default;
  virtual Result<std::string> token() = 0;
  // The server refused the token: the next call should fetch a new one.
  virtual void invalidate() {}
};

std::shared_ptr<TokenSource> fixed_token(std::string token);
// Reads the file again every minute and after a refusal, and keeps the old token if that fails.
std::shared_ptr<TokenSource> file_token(std::string path);

struct Connection {
  http::Endpoint endpoint;              // address, CA, client certificate, server name and proxy
  std::shared_ptr<TokenSource> tokens;  // may be null
  http::Headers headers;                // sent with every request, as for impersonation
};

// The pod's service account. $PODPROF_SERVICE_ACCOUNT_DIR names another folder with `token` and `ca.crt`.
Result<Connection> in_cluster_connection();

}  // namespace podprof::kube
