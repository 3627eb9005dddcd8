#include "common/base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <limits>
#include <memory>
#include <new>

namespace podprof {
namespace {

constexpr int kGzipWindowBits = 16 + MAX_WBITS;
constexpr int kMemoryLevel = 8;
using StreamGuard = std::unique_ptr<z_stream, int (*)(z_stream*)>;

// Runs one step of `step` and appends what it produced.
int pump(z_stream& stream, int (*step)(z_stream*, int), int flush, std::string& output) {
  std::array<char, 65536> chunk;
  stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
  stream.avail_out = chunk.size();
  const int status = step(&stream, flush);
  output.append(chunk.data(), chunk.size() - stream.avail_out);
  return status;
}

z_stream stream_over(std::string_view bytes) {
  return {.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
          .avail_in = static_cast<uInt>(bytes.size())};
}

}  // namespace

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

std::string gzip(std::string_view bytes) {
  z_stream stream = stream_over(bytes);
  if (bytes.size() > std::numeric_limits<uInt>::max() ||
      deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const StreamGuard guard(&stream, deflateEnd);
  std::string output;
  while (pump(stream, deflate, Z_FINISH, output) == Z_OK) {
  }
  return output;
}

Result<std::string> gunzip(std::string_view bytes, size_t limit) {
  z_stream stream = stream_over(bytes);
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  const StreamGuard guard(&stream, inflateEnd);
  std::string output;
  while (true) {
    const int status = pump(stream, inflate, Z_NO_FLUSH, output);
    if (output.size() > limit) {
      return Error{.reason = "TooLarge",
                   .message = "unpacks to more than the limit of " + std::to_string(limit) + " bytes",
                   .kind = ErrorKind::kBadInput};
    }
    if (status == Z_STREAM_END && stream.avail_in == 0) return output;
    if (status == Z_STREAM_END) {
      inflateReset(&stream);  // a gzip file may hold several members
    } else if (status != Z_OK) {
      return bad_input(status == Z_BUF_ERROR ? "the gzip data is cut short" : "the gzip data is damaged",
                       "copy or download the file again");
    }
  }
}

}  // namespace podprof
