// The entry points for scripts/fuzz.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>

#include "common/base/file.h"
#include "tests/fuzz/parsers.h"

namespace {

using podprof::testing::kParserNames;

char chosen_parser = 0;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's interface

// The last argument is the folder of the corpus, which bears the parser's name, or one input in such a
// folder. With any other, this lists the names.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::filesystem::path last = (*argv)[*argc - 1];
  const bool is_corpus = std::filesystem::is_directory(last);
  const auto* name =
      std::ranges::find(kParserNames, (is_corpus ? last : last.parent_path()).filename().string());
  if (name == kParserNames.end()) {
    fmt::print("{}\n", fmt::join(kParserNames, " "));
    std::exit(2);
  }
  chosen_parser = static_cast<char>(name - kParserNames.begin());
  int number = 0;
  for (const std::string& seed : podprof::testing::fuzz_seeds()) {
    if (is_corpus && seed[0] == chosen_parser)
      (void)podprof::write_file(last / ("seed-" + std::to_string(++number)), seed.substr(1));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // A copy, since libelf may write to what it is given. It has no spare room to hide a read past its end.
  std::vector<char> input(size + 1, chosen_parser);
  std::copy_n(data, size, input.begin() + 1);
  podprof::testing::parse({input.data(), input.size()});
  return 0;
}

// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
