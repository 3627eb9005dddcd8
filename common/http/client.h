#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "common/base/duration.h"
#include "common/base/error.h"
#include "common/base/file.h"
#include "common/http/url.h"

namespace podprof::http {

using Headers = std::map<std::string, std::string>;  // names in lower case

struct TlsSettings {
  // The only authorities to trust. With neither, the system's are trusted.
  std::string ca_pem;
  std::string ca_file;  // read again for each connection, so it may rotate
  std::string client_certificate_pem;
  std::string client_key_pem;
  std::string server_name;  // what the certificate must name, if not the URL's host
  bool skip_verification = false;
};

struct Endpoint {
  std::string url;  // its path, if any, goes in front of each request's
  TlsSettings tls;
  std::string proxy_url;  // http://[user:password@]host:port, or empty for a direct connection
};

struct Request {
  std::string method = "GET";
  std::string path;  // already escaped
  Query query;
  Headers headers;
  std::string body;
  Duration timeout = std::chrono::seconds(30);  // for the whole exchange
  size_t max_response_bytes = 64 * kMebibyte;
  // If set, gets the body of a 2xx response piece by piece, on the calling thread. False ends the exchange.
  std::function<bool(std::string_view)> on_data;
  std::stop_token stop;
};

struct Response {
  int status = 0;
  Headers headers;
  std::string body;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
  [[nodiscard]] std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string() : found->second;
  }
};

// Requests to one server, from any number of threads. Redirects are not followed.
class Client {
 public:
  virtual ~Client() = default;
  // Any status is a Response. The errors are Unreachable, Timeout, Cancelled, CertificateRejected and
  // TooLarge.
  virtual Result<Response> send(const Request& request) = 0;
};

Result<std::unique_ptr<Client>> make_client(const Endpoint& endpoint);

}  // namespace podprof::http
