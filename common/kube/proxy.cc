#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>

#include <array>

#include "common/kube/kubeconfig.h"

namespace podprof::kube {
namespace {

// An address as the digits 0 and 1, or "" if the text is not one.
std::string address_bits(const std::string& text) {
  std::array<uint8_t, sizeof(in6_addr)> bytes{};
  const bool v6 = text.find(':') != std::string::npos;
  if (::inet_pton(v6 ? AF_INET6 : AF_INET, text.c_str(), bytes.data()) != 1) return {};
  std::string bits;
  for (size_t bit = 0; bit < (v6 ? 128 : 32); ++bit)
    bits += (bytes.at(bit / 8) & (0x80U >> (bit % 8))) != 0 ? '1' : '0';
  return bits;
}

// One entry of NO_PROXY: "*", an address, a CIDR range, or a domain; perhaps with a port.
bool exempts(std::string entry, const http::Url& server) {
  if (entry == "*") return true;
  const std::string host = absl::AsciiStrToLower(server.host);
  const std::string address = address_bits(host);
  if (const size_t slash = entry.find('/'); slash != std::string::npos) {
    const std::string range = address_bits(entry.substr(0, slash));
    size_t length = 0;
    return absl::SimpleAtoi(entry.substr(slash + 1), &length) && !address.empty() &&
           range.size() == address.size() && address.starts_with(range.substr(0, length));
  }
  if (const std::string port = ":" + std::to_string(server.port);
      entry.ends_with(port) && address_bits(entry).empty())
    entry.resize(entry.size() - port.size());
  std::erase_if(entry, [](char letter) { return letter == '[' || letter == ']' || letter == '*'; });
  if (!address.empty()) return address == address_bits(entry);
  return entry.starts_with('.') ? host.ends_with(entry) : host == entry || host.ends_with("." + entry);
}

}  // namespace

std::string proxy_from_environment(const std::string& server_url, const Environment& environment) {
  const Result<http::Url> server = http::parse_url(server_url);
  if (!server) return {};
  const auto either = [&](const char* upper, const char* lower) {
    return environment(upper).empty() ? environment(lower) : environment(upper);
  };
  const std::string proxy =
      server->secure ? either("HTTPS_PROXY", "https_proxy") : either("HTTP_PROXY", "http_proxy");
  const std::vector<std::string> entries =
      absl::StrSplit(absl::AsciiStrToLower("localhost,127.0.0.0/8,::1," + either("NO_PROXY", "no_proxy")),
                     absl::ByAnyChar(", "), absl::SkipEmpty());
  for (const std::string& entry : entries) {
    if (exempts(entry, *server)) return {};
  }
  return proxy.empty() || proxy.find("://") != std::string::npos ? proxy : "http://" + proxy;
}

}  // namespace podprof::kube
