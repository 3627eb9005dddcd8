#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace podprof::testing {

// An input's first byte chooses its parser.
enum Parser : char {
  kElf,
  kFrameProgram,
  kExpression,
  kMaps,
  kPerfMap,
  kPprof,
  kDemangler,
  kJfr,
  kJsonProfile,
  kPerfScript,
  kSourceMap,
  kJvmCounters,
  kDotnetAssembly,
  kDotnetBounds,
  kRubyLines,
  kParsers
};
constexpr std::array<std::string_view, kParsers> kParserNames = {"elf",
                                                                 "frame-program",
                                                                 "expression",
                                                                 "maps",
                                                                 "perf-map",
                                                                 "pprof",
                                                                 "demangler",
                                                                 "jfr",
                                                                 "json-profile",
                                                                 "perf-script",
                                                                 "source-map",
                                                                 "jvm-counters",
                                                                 "dotnet-assembly",
                                                                 "dotnet-bounds",
                                                                 "ruby-lines"};

// Returns how many things the parser understood. No input may make it crash or hang.
size_t parse(std::string_view input);

// Valid inputs for every parser, from which to mutate.
std::vector<std::string> fuzz_seeds();

}  // namespace podprof::testing
