#include "common/store/sigv4.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/time/time.h>
#include <fmt/core.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "common/base/digest.h"

namespace podprof::store {
namespace {

const unsigned char* bytes_of(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string sha256_hex(const std::string& text) { return absl::BytesToHexString(sha256(text)); }

std::string hmac(const std::string& key, const std::string& text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(text), text.size(),
       reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

}  // namespace

void sign(http::Request& request, const std::string& host, const std::string& region,
          const Credentials& credentials, kube::Time time) {
  const std::string stamp = absl::FormatTime(
      "%Y%m%dT%H%M%SZ", absl::FromUnixMicros(time.time_since_epoch().count()), absl::UTCTimeZone());
  const std::string day = stamp.substr(0, 8);
  const std::string body_hash = sha256_hex(request.body);
  request.headers["host"] = host;
  request.headers["x-amz-date"] = stamp;
  request.headers["x-amz-content-sha256"] = body_hash;
  if (!credentials.session_token.empty()) request.headers["x-amz-security-token"] = credentials.session_token;

  std::string header_lines;
  std::string header_names;
  for (auto [name, value] : request.headers) {
    absl::RemoveExtraAsciiWhitespace(&value);
    header_lines += fmt::format("{}:{}\n", name, value);
    header_names += (header_names.empty() ? "" : ";") + name;
  }
  const std::string canonical =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, request.path, http::encode_query(request.query),
                  header_lines, header_names, body_hash);
  const std::string scope = fmt::format("{}/{}/s3/aws4_request", day, region);
  const std::string key =
      hmac(hmac(hmac(hmac("AWS4" + credentials.secret_access_key, day), region), "s3"), "aws4_request");
  const std::string signature =
      hmac(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", stamp, scope, sha256_hex(canonical)));
  request.headers["authorization"] =
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                  credentials.access_key_id, scope, header_names, absl::BytesToHexString(signature));
}

}  // namespace podprof::store
