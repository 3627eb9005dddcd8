#include "node-agent/elf/compression.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <array>
#include <memory>

namespace podprof::agent {
namespace {

constexpr uint32_t kCompressZstd = 2;  // ELFCOMPRESS_ZSTD, which older headers lack
constexpr std::string_view kOldMagic = "ZLIB";

struct Packed {
  uint32_t method = 0;
  uint64_t size = 0;
  Bytes bytes;
};

Packed read_header(const Section& section) {
  ByteReader reader(section.bytes);
  if ((section.flags & SHF_COMPRESSED) != 0) {
    const auto header = reader.read<Elf64_Chdr>();
    return {header.ch_type, header.ch_size, reader.rest()};
  }
  reader.take(kOldMagic.size());
  const uint64_t size = be64toh(reader.read<uint64_t>());
  return {ELFCOMPRESS_ZLIB, size, reader.rest()};
}

}  // namespace

bool is_compressed(const Section& section) {
  return (section.flags & SHF_COMPRESSED) != 0 ||
         (section.name.starts_with(".zdebug") && section.bytes.starts_with(kOldMagic));
}

uint64_t unpacked_size(const Section& section) {
  return is_compressed(section) ? read_header(section).size : section.bytes.size();
}

bool append_unpacked(const Section& section, std::string& output) {
  if (!is_compressed(section)) {
    output += section.bytes;
    return true;
  }
  const Packed packed = read_header(section);
  // The file can change between the caller's check and now.
  if (packed.size > output.capacity() - output.size()) return false;
  output.resize(output.size() + packed.size);
  char* destination = output.data() + output.size() - packed.size;
  if (packed.method == kCompressZstd)
    return ZSTD_decompress(destination, packed.size, packed.bytes.data(), packed.bytes.size()) == packed.size;
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> unpacker(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return packed.method == ELFCOMPRESS_ZLIB && unpacker &&
         libdeflate_zlib_decompress(unpacker.get(), packed.bytes.data(), packed.bytes.size(), destination,
                                    packed.size, nullptr) == LIBDEFLATE_SUCCESS;
}

std::string unpack_xz(Bytes packed, size_t limit) {
  constexpr uint64_t kDecoderMemory = 80 << 20;  // enough for xz -9
  lzma_stream stream = LZMA_STREAM_INIT;
  if (lzma_stream_decoder(&stream, kDecoderMemory, 0) != LZMA_OK) return {};
  const std::unique_ptr<lzma_stream, decltype(&lzma_end)> guard(&stream, lzma_end);
  stream.next_in = reinterpret_cast<const uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::string output;
  std::array<char, 65536> chunk;
  lzma_ret status = LZMA_OK;
  while (status == LZMA_OK && output.size() <= limit) {
    stream.next_out = reinterpret_cast<uint8_t*>(chunk.data());
    stream.avail_out = chunk.size();
    status = lzma_code(&stream, LZMA_FINISH);
    output.append(chunk.data(), chunk.size() - stream.avail_out);
  }
  return status == LZMA_STREAM_END ? output : std::string();
}

}  // namespace podprof::agent
