#pragma once

#include "explorer/server/api.h"

namespace podprof::server {

// The explorer on loopback, for the one user who has its address. Other users of the machine and other web
// pages can reach the port, and lack the token.
class LocalServer {
 public:
  // `address` is HOST:PORT, where port 0 is any that is free.
  static Result<LocalServer> listen(const std::string& address);

  void start(const Api& api);
  // With the token.
  [[nodiscard]] std::string url() const;

 private:
  std::unique_ptr<HttpServer> server_;
  std::string host_;
  std::string token_;
};

}  // namespace podprof::server
