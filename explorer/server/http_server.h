#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/http/client.h"

namespace podprof::server {

inline constexpr size_t kMaxHeaderBytes = size_t{32} << 10;
inline constexpr size_t kMaxBodyBytes = size_t{256} << 10;

struct Request {
  std::string method;
  std::string path;                                 // without its query
  std::multimap<std::string, std::string> headers;  // names in lower case
  std::string body;
  std::optional<std::string> peer;  // the common name of a client certificate that was verified

  // Empty if it is absent. Repeated ones are joined, so that they equal no single value.
  [[nodiscard]] std::string header(const std::string& name) const;
};

using Response = http::Response;
using Handler = std::function<Response(const Request&)>;

// An error as the API reports it, under the status that its reason calls for.
Response failure(const Error& error);

// All in PEM.
struct TlsIdentity {
  std::string certificate;
  std::string key;
  std::string client_authorities;
};

// HTTP/1.1 with limits on sizes, times and connections. One thread does all the I/O, so a slow client holds
// up nobody, and others run the handler.
class HttpServer {
 public:
  // An empty `host` means every address, and port 0 any that is free.
  static Result<std::unique_ptr<HttpServer>> listen(const std::string& host, uint16_t port);
  virtual ~HttpServer() = default;

  [[nodiscard]] virtual uint16_t port() const = 0;
  // From now on, new connections speak TLS as this identity.
  virtual Result<> secure(const TlsIdentity& identity) = 0;
  // Serves until it is destroyed.
  virtual void start(Handler handler) = 0;
};

}  // namespace podprof::server
