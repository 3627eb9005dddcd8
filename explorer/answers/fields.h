#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "common/base/error.h"

namespace podprof::answers {

using Json = nlohmann::json;

// Reads the members of a request. One that is absent gives its default. So does one of the wrong type or out
// of range, and then `check` fails.
class Fields {
 public:
  explicit Fields(const Json& object) : object_(&object) {}

  [[nodiscard]] const Json& member(const char* name) const;
  [[nodiscard]] bool has(const char* name) const;
  std::string text(const char* name);
  std::string choice(const char* name, const std::vector<std::string>& choices);  // the first by default
  std::vector<std::string> texts(const char* name, size_t most = kMaxListLength);
  bool flag(const char* name);
  double number(const char* name, double fallback, double least, double most);
  size_t count(const char* name, size_t fallback, size_t least, size_t most);
  // Milliseconds since the epoch, as nanoseconds.
  std::optional<int64_t> time(const char* name);
  // A time or a text, in the notation of --from.
  std::string moment(const char* name);

  [[nodiscard]] Result<> check() const;

  static constexpr size_t kMaxListLength = 32;

 private:
  void refuse(const char* name, const std::string& expected);

  const Json* object_;
  std::optional<Error> fault_;
};

double milliseconds(int64_t nanos);
// Never throws: broken UTF-8 is replaced.
std::string dump(const Json& value);

}  // namespace podprof::answers
