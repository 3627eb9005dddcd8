#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace podprof::agent {

// A view of part of a file.
using Bytes = std::string_view;

// Empty unless it lies wholly within `bytes`.
inline Bytes slice(Bytes bytes, uint64_t offset, uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset ? bytes.substr(offset, size) : Bytes();
}

inline Bytes from(Bytes bytes, uint64_t offset) {
  return offset <= bytes.size() ? bytes.substr(offset) : Bytes();
}

// Empty unless it ends within `bytes`.
inline std::string_view string_at(Bytes bytes, uint64_t offset) {
  const Bytes rest = from(bytes, offset);
  const size_t end = rest.find('\0');
  return end == Bytes::npos ? std::string_view() : rest.substr(0, end);
}

// Reads untrusted bytes. Past the end it yields zeros and stops being ok, so that callers check once.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes, uint64_t offset = 0) : bytes_(bytes) { take(offset); }

  Bytes take(uint64_t size) {
    if (size > bytes_.size() - position_) {
      fail();
      return {};
    }
    position_ += size;
    return {bytes_.data() + position_ - size, size};
  }

  template <typename T>
  T read() {
    T value{};
    const Bytes bytes = take(sizeof(T));
    if (!bytes.empty()) std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  uint64_t read_uleb() { return read_leb(false); }
  int64_t read_sleb() { return static_cast<int64_t>(read_leb(true)); }

  std::string_view read_string() {
    const std::string_view text = string_at(bytes_, position_);
    take(text.size() + 1);
    return text;
  }

  Bytes rest() { return take(bytes_.size() - position_); }

  void fail() {
    ok_ = false;
    position_ = bytes_.size();
  }

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] bool at_end() const { return position_ == bytes_.size(); }
  [[nodiscard]] uint64_t position() const { return position_; }

 private:
  uint64_t read_leb(bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = read<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) != 0) continue;
      if (is_signed && (byte & 0x40) != 0 && shift < 57) value |= ~uint64_t{0} << (shift + 7);
      return value;
    }
    fail();
    return 0;
  }

  Bytes bytes_;
  uint64_t position_ = 0;
  bool ok_ = true;
};

// Zeros unless it lies wholly within `bytes`.
template <typename T>
T read_at(Bytes bytes, uint64_t offset) {
  return ByteReader(bytes, offset).read<T>();
}

}  // namespace podprof::agent
