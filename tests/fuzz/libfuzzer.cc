// The entry points for scripts/fuzz.
#include <cstdint>

#include "common/base/file.h"
#include "tests/fuzz/parsers.h"

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's interface

// The last argument is the folder of the corpus.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  int number = 0;
  for (const std::string& seed : podprof::testing::fuzz_seeds())
    (void)podprof::write_file((*argv)[*argc - 1] + ("/seed-" + std::to_string(++number)), seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // A copy, since libelf may write to what it is given.
  const std::vector<char> input(data, data + size);
  podprof::testing::parse({input.data(), input.size()});
  return 0;
}

// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
