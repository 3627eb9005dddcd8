#include "common/service/service.h"

#include <httplib.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "common/base/version.h"
#include "common/service/logging.h"
#include "common/service/metrics.h"

namespace podprof::service {
namespace {

class StatusServer {
 public:
  StatusServer() {
    server_.new_task_queue = [] { return new httplib::ThreadPool(4); };
    server_.set_payload_max_length(0);
    server_.set_keep_alive_max_count(1);
    server_.set_keep_alive_timeout(1);
    server_.set_read_timeout(1);
    // Answering before routing means that no request body is ever read.
    server_.set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      answer(request.path, response);
      return httplib::Server::HandlerResponse::Handled;
    });
  }
  StatusServer(const StatusServer&) = delete;
  StatusServer& operator=(const StatusServer&) = delete;
  ~StatusServer() {
    while (listening_ && !server_.is_running()) std::this_thread::yield();  // an earlier stop would be missed
    server_.stop();
  }

  Result<> listen(int port) {
    // "::" takes IPv4 as well, but some kernels have no IPv6.
    if (!server_.bind_to_port("::", port) && !server_.bind_to_port("0.0.0.0", port)) {
      return system_error(fmt::format("listening on port {}", port), errno);
    }
    listening_ = true;
    thread_ = std::jthread([this] {
      server_.listen_after_bind();
      listening_ = false;
    });
    return {};
  }

  void set_ready() { ready_ = true; }

 private:
  void answer(const std::string& path, httplib::Response& response) const {
    response.status = 200;
    if (path == "/metrics") {
      response.set_content(render_metrics(), "text/plain; version=0.0.4");
    } else if (path == "/readyz") {
      response.status = ready_ ? 200 : 503;
    } else if (path != "/healthz") {
      response.status = 404;
    }
  }

  httplib::Server server_;
  std::atomic<bool> ready_ = false;
  std::atomic<bool> listening_ = false;
  std::jthread thread_;
};

// Turns SIGTERM and SIGINT into a stop request.
class StopSignal {
 public:
  StopSignal() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
    waiter_ = std::jthread([this] {
      int received = 0;
      sigwait(&signals_, &received);
      source_.request_stop();
    });
  }
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal() { pthread_kill(waiter_.native_handle(), SIGINT); }

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  sigset_t signals_{};
  std::stop_source source_;
  std::jthread waiter_;
};

}  // namespace

int run(const ServiceOptions& options, const Body& body) {
  configure_logging(options.log_format == "json", options.log_level);
  const StopSignal signal;
  StatusServer server;
  set({"podprof_build_info", "Always 1."}, 1, {{"version", std::string(version())}});
  spdlog::info("podprof {} starting", version());
  Result<> outcome = options.port == 0 ? Result<>() : server.listen(options.port);
  if (outcome) outcome = body([&] { server.set_ready(); }, signal.token());
  if (outcome) return 0;
  spdlog::critical("{}", outcome.error().describe());
  return outcome.error().kind == ErrorKind::kBadInput ? 2 : 1;
}

}  // namespace podprof::service
