#include "common/http/url.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>

namespace podprof::http {
namespace {

constexpr uint16_t default_port(bool secure) { return secure ? 443 : 80; }

bool is_unreserved(char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.' || c == '~'; }

bool is_address(int family, const std::string& host) {
  in6_addr ignored{};
  return inet_pton(family, host.c_str(), &ignored) == 1;
}

std::string escape_except(std::string_view text, std::string_view kept) {
  std::string escaped;
  for (const char c : text) {
    if (is_unreserved(c) || kept.find(c) != std::string_view::npos) {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return escaped;
}

bool parse_host_and_port(std::string_view authority, Url& url) {
  url.port = default_port(url.secure);
  const size_t colon = authority.rfind(':');
  if (colon != std::string_view::npos && !authority.ends_with(']')) {
    int port = 0;
    if (!absl::SimpleAtoi(std::string(authority.substr(colon + 1)), &port)) return false;
    if (port < 1 || port > UINT16_MAX) return false;
    url.port = static_cast<uint16_t>(port);
    authority = authority.substr(0, colon);
  }
  if (authority.starts_with('[') && authority.ends_with(']')) {
    url.host = authority.substr(1, authority.size() - 2);
    return is_address(AF_INET6, url.host);
  }
  url.host = absl::AsciiStrToLower(std::string(authority));
  return !url.host.empty() && std::ranges::all_of(url.host, is_unreserved);
}

}  // namespace

std::string Url::authority() const {
  const std::string name = host.find(':') == std::string::npos ? host : "[" + host + "]";
  return port == default_port(secure) ? name : fmt::format("{}:{}", name, port);
}

std::string Url::origin() const { return (secure ? "https://" : "http://") + authority(); }

bool Url::host_is_address() const { return is_address(AF_INET, host) || is_address(AF_INET6, host); }

Result<Url> parse_url(std::string_view text) {
  Url url{.secure = text.starts_with("https://")};
  const bool has_scheme = url.secure || text.starts_with("http://");
  const std::string_view rest = has_scheme ? text.substr(text.find("//") + 2) : text;
  std::string_view authority = rest.substr(0, rest.find('/'));
  url.path = rest.substr(authority.size());
  while (url.path.ends_with('/')) url.path.pop_back();
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    url.user_info = authority.substr(0, at);
    authority.remove_prefix(at + 1);
  }
  if (!has_scheme || url.path.find_first_of("?# ") != std::string::npos ||
      !parse_host_and_port(authority, url)) {
    // The user information may hold a password, so it is not repeated.
    return bad_input(
        fmt::format("\"{}\" is not a server's address", url.user_info.empty() ? text : authority),
        "write it as https://host, https://host:port or http://host:port/path");
  }
  return url;
}

std::string escape(std::string_view text) { return escape_except(text, ""); }

std::string escape_path(std::string_view path) { return escape_except(path, "/"); }

std::string encode_query(const Query& query) {
  std::string encoded;
  for (const auto& [name, value] : query) {
    if (value.empty()) continue;
    if (!encoded.empty()) encoded += '&';
    encoded += escape(name) + '=' + escape(value);
  }
  return encoded;
}

}  // namespace podprof::http
