#pragma once

#include <httplib.h>

#include <memory>
#include <string>
#include <thread>

namespace podprof::testing {

// Runs an HTTP server of the test's own on a free loopback port.
class LoopbackServer {
 public:
  explicit LoopbackServer(const httplib::Server::Handler& handler, const std::string& address = "127.0.0.1",
                          std::unique_ptr<httplib::Server> server = std::make_unique<httplib::Server>())
      : server_(std::move(server)) {
    server_->Get(".*", handler).Post(".*", handler).Put(".*", handler).Delete(".*", handler);
    server_->set_keep_alive_max_count(1);
    port_ = server_->bind_to_any_port(address);
    if (port_ < 0) throw std::runtime_error("cannot listen on " + address);
    thread_ = std::jthread([this] { server_->listen_after_bind(); });
    while (!server_->is_running()) std::this_thread::yield();
  }
  ~LoopbackServer() { server_->stop(); }

  [[nodiscard]] std::string url(const std::string& origin = "http://127.0.0.1") const {
    return origin + ":" + std::to_string(port_);
  }

 private:
  std::unique_ptr<httplib::Server> server_;
  int port_ = 0;
  std::jthread thread_;
};

}  // namespace podprof::testing
