#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <tl/expected.hpp>

namespace podprof {

// What the caller should do about an error.
enum class ErrorKind : uint8_t {
  kPermanent,  // give up and report
  kRetry,      // the same call may work in a moment
  kWait,       // nothing changes until someone else acts
  kBadInput,   // the user's flags or files are wrong: exit status 2
};

struct Error {
  std::string reason;   // stable and CamelCase: it becomes a condition's reason
  std::string message;  // what went wrong, with the names involved
  std::string remedy;   // what the user can do, if anything
  ErrorKind kind = ErrorKind::kPermanent;
  int code = 0;  // errno or HTTP status, where there is one

  // "message: remedy" on one line.
  [[nodiscard]] std::string describe() const;
  // The same error with what was being done in front of its message.
  [[nodiscard]] Error within(std::string_view doing) const;
};

template <typename T = void>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;
  // NOLINTNEXTLINE(google-explicit-constructor): so that `return Error{...}` works.
  Result(Error error) : tl::expected<T, Error>(tl::unexpect, std::move(error)) {}
};

Error bad_input(std::string message, std::string remedy = {});
// "doing: <the text of errno_value>".
Error system_error(std::string_view doing, int errno_value);

}  // namespace podprof

// Returns the error of a Result, if it holds one, from the enclosing function.
#define PODPROF_TRY(expression) \
  if (auto tried = (expression); !tried) return std::move(tried).error()

// PODPROF_ASSIGN(auto text, read_file(path)); the same, and otherwise assigns the value.
#define PODPROF_ASSIGN(target, expression) \
  PODPROF_ASSIGN_AS(PODPROF_JOIN(tried_, __LINE__), target, expression)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define PODPROF_ASSIGN_AS(name, target, expression) \
  auto name = (expression);                         \
  if (!name) return std::move(name).error();        \
  target = *std::move(name)
// NOLINTEND(bugprone-macro-parentheses)
#define PODPROF_JOIN(a, b) PODPROF_JOIN_EXPANDED(a, b)
#define PODPROF_JOIN_EXPANDED(a, b) a##b
