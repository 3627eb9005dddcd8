#include "node-agent/runtimes/v8/source_map.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace podprof::agent::v8 {
namespace {

std::optional<SourceMap> map_with(std::string_view mappings) {
  return SourceMap::parse(
      fmt::format(R"({{"version": 3, "sources": ["../src/a.ts", "b.ts"], "mappings": "{}"}})", mappings),
      "/app/dist/main.js");
}

std::string place_of(const SourceMap& map, int32_t line, int32_t column) {
  const std::optional<SourceMap::Place> place = map.find(line, column);
  return place ? fmt::format("{}:{}:{}", place->file, place->line, place->column) : "none";
}

TEST(SourceMap, CountsSourcesAcrossLinesAndColumnsWithinThem) {
  // Line 1 has two segments, line 2 none, and line 3 one in the other source and one with no source.
  const std::optional<SourceMap> map = map_with("AAAA,IAgBE;;ECDD,E");
  ASSERT_TRUE(map);
  EXPECT_EQ(place_of(*map, 1, 4), "/app/src/a.ts:1:1");
  EXPECT_EQ(place_of(*map, 1, 5), "/app/src/a.ts:17:3");
  EXPECT_EQ(place_of(*map, 2, 1), "none");
  EXPECT_EQ(place_of(*map, 3, 3), "/app/dist/b.ts:16:2");
  EXPECT_EQ(place_of(*map, 3, 5), "none");
  EXPECT_EQ(place_of(*map, 4, 1), "none");
}

TEST(SourceMap, RefusesWhatIsMalformed) {
  for (const std::string_view mappings : {"AA", "AAAg", "A!AA", "AEAA", "AADA", "gggggggggggggggA"})
    EXPECT_FALSE(map_with(mappings)) << mappings;
  EXPECT_FALSE(SourceMap::parse("[]", "/main.js"));
}

}  // namespace
}  // namespace podprof::agent::v8
