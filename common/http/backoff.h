#pragma once

#include <stop_token>

#include "common/base/duration.h"

namespace podprof::http {

// Delays that double up to a ceiling, each with up to half as much again so that clients do not retry in
// step.
class Backoff {
 public:
  Backoff(Duration first, Duration ceiling) : first_(first), ceiling_(ceiling), current_(first) {}

  Duration next();
  void reset() { current_ = first_; }

 private:
  Duration first_;
  Duration ceiling_;
  Duration current_;
};

// Between `base` and one and a half times `base`.
Duration with_jitter(Duration base);
// False if it was cut short by `stop`.
bool sleep_for(Duration duration, const std::stop_token& stop);

}  // namespace podprof::http
