#include <absl/strings/escaping.h>
#include <gmock/gmock.h>

#include <random>

#include "node-agent/runtimes/cpython/frames.h"
#include "node-agent/runtimes/cpython/line_table.h"
#include "node-agent/runtimes/cpython/outline.h"
#include "node-agent/runtimes/cpython/weave.h"

namespace podprof::agent::cpython {
namespace {

using ::testing::ElementsAre;

// Each version's table for a function at line 1 whose call on line 2 has an argument on line 303, and that
// returns on line 304. The instructions are those at which dis.findlinestarts says that the lines begin.
TEST(LineTable, FollowsLargeStepsForwardAndBack) {
  const auto lines = [](int version, const char* hex, std::vector<int32_t> instructions) {
    for (int32_t& each : instructions) each = line_at(version, absl::HexStringToBytes(hex), 1, each);
    return instructions;
  };
  const auto expected = ElementsAre(1, 2, 2, 303, 2, 304);
  EXPECT_THAT(lines(9, "0001047f007f002f0680008000d3047f007f0030", {-1, 0, 2, 4, 10, 14}), expected);
  EXPECT_THAT(lines(10, "0401007f007f062f0081008104d1007f007f0430", {-1, 0, 1, 2, 5, 7}), expected);
  EXPECT_THAT(
      lines(14, "8000dc04058061f05a0900070888218565f45b096d04050df05c09000c0d8048", {0, 2, 12, 14, 30, 40}),
      expected);
  EXPECT_THAT(lines(14, "8000", {2, -400}), ElementsAre(0, 0));
}

TEST(Outline, QualifiesAsPythonDoes) {
  const Outline outline(R"py(class Shop(Base):
    text = '''
def decoy():
'''
# def comment():
    @cached(
size=1)
    async def open(self, key=lambda: ")"):
        def helper(): return \
1
        return [each for each in self]
    sign = lambda: 1
def alone(): pass
)py");
  EXPECT_EQ(outline.qualify("Shop", 1), "Shop");
  EXPECT_EQ(outline.qualify("open", 6), "Shop.open");
  EXPECT_EQ(outline.qualify("<lambda>", 8), "Shop.<lambda>");
  EXPECT_EQ(outline.qualify("helper", 9), "Shop.open.<locals>.helper");
  EXPECT_EQ(outline.qualify("<listcomp>", 11), "Shop.open.<locals>.<listcomp>");
  EXPECT_EQ(outline.qualify("<lambda>", 12), "Shop.<lambda>");
  EXPECT_EQ(outline.qualify("alone", 13), "alone");
  EXPECT_EQ(outline.qualify("edited_since", 9), "edited_since");
}

TEST(Outline, KeepsTheNameWhateverTheFileHolds) {
  const std::vector<std::string> pieces{"def f", "class ", "\n", " ", "'", "'''",
                                        "\\",    "(",      ")",  "#", "@", ":"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable
  for (int round = 0; round < 2000; ++round) {
    std::string source;
    for (size_t left = random() % 40; left > 0; --left) source += pieces[random() % pieces.size()];
    const int line = static_cast<int>(random() % 8) - 1;
    ASSERT_THAT(Outline(source).qualify("<lambda>", line), ::testing::EndsWith("<lambda>")) << source;
  }
}

// Native frames 1 to 5, each 16 bytes from address 16 on, and Python frames from 101 on.
std::vector<uint64_t> woven(const std::vector<uint64_t>& hosts, StackEnd end = StackEnd::kRoot) {
  Backtrace trace{.end = end};
  for (uint64_t frame = 1; frame <= 5; ++frame) trace.frames.push_back({frame, frame * 16});
  std::vector<PythonFrame> frames(hosts.size());
  for (size_t i = 0; i < hosts.size(); ++i) frames[i] = {101 + i, hosts[i]};
  weave(frames, trace);
  std::vector<uint64_t> order(trace.frames.size());
  std::ranges::transform(trace.frames, order.begin(), &TracedFrame::address);
  return order;
}

TEST(Weave, PutsFramesInThePlaceOfTheirHosts) {
  EXPECT_THAT(woven({40, 40, 70}), ElementsAre(1, 101, 102, 3, 103, 5));
}

TEST(Weave, KeepsTheOrderOfFramesWithNoHost) {
  EXPECT_THAT(woven({40, 0, 70}), ElementsAre(1, 101, 102, 3, 103, 5));
  EXPECT_THAT(woven({40, 999}, StackEnd::kCodeUnknown), ElementsAre(1, 101, 3, 4, 5, 102));
}

// Every pointer leads back to the same place.
class Loop final : public Memory {
 public:
  bool read_into(uint64_t /*address*/, std::span<char> out) override {
    std::ranges::fill(out, 1);
    return true;
  }
};

TEST(ReadFrames, EndsOnListsThatLoop) {
  Loop memory;
  EXPECT_TRUE(read_frames({}, 7, memory).empty());
  const std::vector<cpython_entry> entries = read_frames({}, 0x0101010101010101, memory);
  ASSERT_EQ(entries.size(), CPYTHON_MAX_ENTRIES + 1);
  EXPECT_EQ(entries.back().detail, CPYTHON_CUT);
}

}  // namespace
}  // namespace podprof::agent::cpython
