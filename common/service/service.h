#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "common/base/error.h"

// What the operator and the agent share as long-running programs.
namespace podprof::service {

struct ServiceOptions {
  int port = 0;                     // of /healthz, /readyz and /metrics; 0 serves nothing
  std::string log_format = "json";  // or "text"
  std::string log_level = "info";
};

// Call `ready` once the service can do its job, and return soon after `stop`.
using Body = std::function<Result<>(const std::function<void()>& ready, const std::stop_token& stop)>;

// Sets up logs, probes and metrics, runs `body` until SIGTERM or SIGINT, and returns the exit status.
// Call it before any thread starts, as threads inherit the signal mask.
int run(const ServiceOptions& options, const Body& body);

}  // namespace podprof::service
