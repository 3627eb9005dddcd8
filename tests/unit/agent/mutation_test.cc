#include <gtest/gtest.h>

#include <random>

#include "tests/fuzz/parsers.h"

namespace podprof::testing {
namespace {

TEST(Parsers, UnderstandTheirSeedsAndSurviveMutations) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (const std::string& seed : fuzz_seeds()) {
    EXPECT_GT(parse(seed), 0) << "parser " << int{seed[0]} << ", " << seed.size() << " bytes";
    for (int round = 0; round < (seed[0] == kElf ? 400 : 5000); ++round) {
      std::string input = seed;
      for (size_t changes = 1 + random() % (2 + input.size() / 200); changes > 0; --changes)
        input[1 + random() % (input.size() - 1)] = static_cast<char>(random() % 3 == 0 ? 0xff : random());
      if (round % 8 == 0) input.resize(1 + random() % input.size());
      parse(input);
    }
  }
}

// UBSan catches a search in no names, which has a null pointer.
TEST(Parsers, AGoTableWhoseNamesLieOutsideItNamesNothing) {
  constexpr size_t kOffsetOfNames = 1 + 0x280 + 4 * sizeof(uint64_t);
  std::string program = fuzz_seeds()[1];
  ASSERT_EQ(program[kOffsetOfNames], 72);
  program[kOffsetOfNames + 3] = 1;
  EXPECT_EQ(parse(program), 0);
}

}  // namespace
}  // namespace podprof::testing
