#include "explorer/formats/read.h"

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>

#include "common/base/gzip.h"
#include "explorer/formats/folded.h"

namespace podprof::formats {
namespace {

constexpr size_t kBytesToInspect = 4096;
constexpr size_t kUsualBytes = 64 * kMebibyte;

// Unpacks without keeping anything, so that a gzip bomb costs no memory.
bool unpacks_past(std::string_view bytes, size_t limit) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size())};
  if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) return false;
  const std::unique_ptr<z_stream, int (*)(z_stream*)> guard(&stream, inflateEnd);
  std::array<Bytef, 262144> chunk;
  for (size_t size = 0; size <= limit; size += chunk.size() - stream.avail_out) {
    stream.next_out = chunk.data();
    stream.avail_out = chunk.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && (status != Z_STREAM_END || inflateReset(&stream) != Z_OK)) return false;
  }
  return true;
}

Result<std::string> unpack(std::string_view bytes, size_t limit) {
  Result<std::string> usual = gunzip(bytes, std::min(limit, kUsualBytes));
  if (usual || usual.error().reason != "TooLarge") return usual;
  if (unpacks_past(bytes, limit))
    return bad_input(fmt::format("unpacks to more than the limit of {} MiB", limit / kMebibyte));
  return gunzip(bytes, limit);
}

// pprof's tags and lengths are mostly control characters. A few in text may be part of a name.
bool is_text(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, kBytesToInspect);
  return std::ranges::none_of(head, [](char byte) { return static_cast<uint8_t>(byte) <= 6; });
}

}  // namespace

Result<profile::Profile> read_profile(std::string bytes, size_t max_bytes) {
  const bool packed = is_gzip(bytes);
  if (packed) {
    PODPROF_ASSIGN(bytes, unpack(bytes, max_bytes));
  }
  if (bytes.empty()) return bad_input("the file is empty");
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    return bad_input("the file is UTF-16 text", "save it as UTF-8");
  if (bytes.starts_with("PERFILE"))
    return bad_input("the file is a perf.data recording", "convert it to folded stacks or pprof first");
  if (is_text(bytes)) return read_folded(bytes);
  Result<profile::Profile> profile = profile::decode_pprof(bytes, max_bytes);
  if (profile || packed || !profile.error().message.starts_with("not a whole")) return profile;
  return bad_input("neither folded stacks nor a whole pprof profile",
                   "check that it is the right file, and was copied completely");
}

}  // namespace podprof::formats
