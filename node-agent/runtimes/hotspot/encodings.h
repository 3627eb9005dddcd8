// Decoders for what HotSpot packs. They do no I/O, and take any bytes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "node-agent/elf/byte_reader.h"

namespace podprof::agent::hotspot {

// HotSpot's variable-length integers. Later JDKs add one to each byte.
enum class Packing : uint8_t { kAnyByte, kNoZeroByte };
uint32_t read_packed(ByteReader& reader, Packing packing);

// The bytecode index of a method that has been entered and has not yet run anything.
inline constexpr int32_t kEntryBci = -1;

class LineTable {
 public:
  LineTable() = default;
  LineTable(Bytes packed, Packing packing);
  // 0 if the class was compiled without lines.
  [[nodiscard]] int32_t line_at(int32_t bci) const;

 private:
  struct Start {
    int32_t bci;
    int32_t line;
  };
  std::vector<Start> starts_;  // by bci
};

// One of the calls that are under way at a place in compiled code.
struct Scope {
  uint32_t method_index = 0;  // in the compiled method's metadata, from 1
  int32_t bci = 0;

  bool operator==(const Scope&) const = default;
};
// Innermost first. Empty if they are malformed.
std::vector<Scope> read_scopes(Bytes scopes, uint32_t offset, Packing packing);

struct Field {
  uint32_t name_index = 0;  // in the class's constant pool
  uint32_t offset = 0;

  bool operator==(const Field&) const = default;
};
// A class's fields as JDKs up to 17 list them, and as later ones do.
std::vector<Field> read_field_array(Bytes array);
std::vector<Field> read_field_stream(Bytes stream);

// Whether it could be a name, and not memory that has been freed.
bool is_name(std::string_view text);
// java.util.HashMap for java/util/HashMap. The numbers that make a generated class unique are left out,
// since they differ between pods.
std::string class_name(std::string_view internal_name);
// java/util/HashMap.java for java/util/HashMap$Node and HashMap.java.
std::string source_path(std::string_view internal_name, std::string_view file);

}  // namespace podprof::agent::hotspot
