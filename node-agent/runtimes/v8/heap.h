#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <functional>

#include "bpf/v8_layout.h"
#include "node-agent/runtimes/v8/layout.h"
#include "node-agent/unwind/memory.h"

namespace podprof::agent::v8 {

// A tagged word: a pointer to an object, or a small integer. 0 also stands for a failed read.
using Tagged = uint64_t;

inline bool is_object(Tagged word) { return (word & V8_TAG_MASK) == V8_OBJECT_TAG && word >> 48 == 0; }
inline bool is_small_integer(Tagged word) { return static_cast<uint32_t>(word) == 0; }
inline int32_t small_integer(Tagged word) { return static_cast<int32_t>(word >> 32); }

// V8's objects in a running process. Any of them may have moved or died, so callers check types.
class Heap {
 public:
  static constexpr int kNoType = -1;
  // Receives part of a string, as Latin-1 or as UTF-16.
  using TextSink = std::function<void(Bytes bytes, bool is_wide)>;

  Heap(Memory& memory, const Layout& layout) : memory_(memory), layout_(layout) {}

  [[nodiscard]] const Layout& layout() const { return layout_; }
  // Forgets what it has read, which is otherwise read only once.
  void refresh();

  bool read_into(uint64_t address, std::span<char> out);
  // Empty on failure.
  std::string bytes(uint64_t address, uint64_t size);
  template <typename T = Tagged>
  T field(Tagged object, int64_t offset) {
    T value{};
    return is_object(object) &&
                   read_into(object - V8_OBJECT_TAG + offset, {reinterpret_cast<char*>(&value), sizeof(T)})
               ? value
               : T{};
  }

  int type_of(Tagged object) { return type_in(field(object, 0)); }
  int type_in(Tagged map);

  // For arrays of words or of bytes.
  uint32_t length_of(Tagged array) { return small_integer(field(array, kArrayLength)); }
  // A weak reference comes back as a strong one.
  Tagged element(Tagged array, uint64_t index);
  std::string bytes_of(Tagged array, uint64_t start = 0, uint64_t limit = UINT64_MAX);
  // The array of bytes that a field points to. Empty if it holds something else.
  std::string table_in(Tagged object, int offset);

  // Returns false unless it passed on the whole string, or its first `limit` characters.
  bool read_text(Tagged string, uint32_t limit, const TextSink& sink);
  // Whether it is a string that is in V8's table of identifiers and literals.
  bool is_internalized(Tagged string);
  // As UTF-8. Empty if it is not a string.
  std::string text_of(Tagged string);

 private:
  static constexpr int kArrayLength = 8;
  static constexpr int kArrayStart = 16;
  // With a constructor of its own it is not cleared, only to be overwritten.
  struct Block : std::array<char, 4096> {
    Block() {}  // NOLINT(modernize-use-equals-default)
  };

  const Block* block_at(uint64_t address);
  bool send_characters(uint64_t address, uint64_t count, bool is_wide, const TextSink& sink);

  Memory& memory_;
  const Layout& layout_;
  std::vector<Block> blocks_;
  absl::flat_hash_map<uint64_t, std::optional<size_t>> block_numbers_;  // none if unreadable
  absl::flat_hash_map<Tagged, int> types_;                              // by map
};

}  // namespace podprof::agent::v8
