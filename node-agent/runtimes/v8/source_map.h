#pragma once

#include <optional>
#include <string>
#include <vector>

#include "node-agent/elf/byte_reader.h"

namespace podprof::agent::v8 {

// Where each place of a generated script came from, as ECMA-426 describes it.
class SourceMap {
 public:
  // Lines and columns count from 1.
  struct Place {
    std::string_view file;
    int32_t line = 0;
    int32_t column = 0;
  };

  // None if it is malformed, or an index of other maps. Its sources are named from the script's folder.
  static std::optional<SourceMap> parse(Bytes json, const std::string& script);

  [[nodiscard]] std::optional<Place> find(int32_t line, int32_t column) const;
  [[nodiscard]] size_t bytes() const;

 private:
  // These count from 0.
  struct Segment {
    uint32_t column = 0;
    uint32_t source = UINT32_MAX;  // none, for code that the compiler added
    uint32_t source_line = 0;
    uint32_t source_column = 0;
  };

  bool read_mappings(std::string_view text);

  std::vector<std::string> sources_;
  std::vector<Segment> segments_;
  std::vector<uint32_t> line_starts_;  // in `segments_`, with one more for the end
};

}  // namespace podprof::agent::v8
