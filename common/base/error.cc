#include "common/base/error.h"

#include <system_error>

namespace podprof {

std::string Error::describe() const { return remedy.empty() ? message : message + ": " + remedy; }

Error Error::within(std::string_view doing) const {
  Error outer = *this;
  outer.message = std::string(doing) + ": " + message;
  return outer;
}

Error bad_input(std::string message, std::string remedy) {
  return {.reason = "BadInput",
          .message = std::move(message),
          .remedy = std::move(remedy),
          .kind = ErrorKind::kBadInput};
}

Error system_error(std::string_view doing, int errno_value) {
  return {.reason = "SystemError",
          .message = std::string(doing) + ": " + std::generic_category().message(errno_value),
          .code = errno_value};
}

}  // namespace podprof
