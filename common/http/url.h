#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "common/base/error.h"

namespace podprof::http {

// The address of a server: http(s)://[user:password@]host[:port][/path].
struct Url {
  bool secure = true;
  std::string user_info;  // still percent-encoded
  std::string host;       // an IPv6 literal has no brackets here
  uint16_t port = 0;
  std::string path;  // without a trailing slash

  // As in a Host header: with brackets for IPv6, and without the scheme's own port.
  [[nodiscard]] std::string authority() const;
  // "https://" and the authority.
  [[nodiscard]] std::string origin() const;
  [[nodiscard]] bool host_is_address() const;
};

Result<Url> parse_url(std::string_view text);

using Query = std::map<std::string, std::string>;

// Percent-encodes everything but letters, digits and "-_.~".
std::string escape(std::string_view text);
// The same, and keeps slashes.
std::string escape_path(std::string_view path);
// "a=1&b=2", in order of name. Parameters whose value is empty are left out.
std::string encode_query(const Query& query);

}  // namespace podprof::http
