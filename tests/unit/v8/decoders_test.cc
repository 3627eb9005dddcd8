#include <gmock/gmock.h>

#include <random>

#include "node-agent/runtimes/v8/frame_namer.h"
#include "node-agent/runtimes/v8/tables.h"

namespace podprof::agent::v8 {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using namespace std::string_view_literals;

// A made-up set, with V8's order: two interpreted frames, two other JavaScript frames, and a repeat last.
constexpr auto kOperands = std::to_array<uint8_t>({3, 2, 1, 1, 3, 3, 1, 1});
constexpr TranslationFormat kFormat{kOperands, 4};

TEST(V8Tables, FindsPositionsInBothEncodings) {
  // The same function's table from Node 24 and from Node 25.
  for (const auto& [table, has_two_flags] :
       {std::pair("\x01\x94\x04\x03\x00\x10\x2c\x05\x00\x04\x0c"sv, false),
        std::pair("\x02\x94\x04\x06\x00\x23\x2c\x0a\x00\x0b\x0c"sv, true)}) {
    EXPECT_EQ(find_position(table, 8, has_two_flags), (SourcePosition{132, -1}));
    EXPECT_EQ(find_position(table, 9, has_two_flags), (SourcePosition{143, -1}));
    EXPECT_EQ(find_position(table, 1000, has_two_flags), (SourcePosition{146, -1}));
    EXPECT_EQ(find_position(table.substr(0, 2), 0, has_two_flags), SourcePosition{});
  }
  EXPECT_EQ(SourcePosition::unpack(uint64_t{3} << 31 | 11 << 1), (SourcePosition{10, 2}));
}

TEST(V8Tables, StepsThroughBytecodesOfEachWidth) {
  const Bytes sizes = "\1\1\2\1\1\3\1\1\5"sv;
  const Bytes bytecodes = "\2a\0\2ab\1\2abcd\2a"sv;
  const Bytes table = "\x0a\x04\x04\x04\x04"sv;
  EXPECT_EQ(find_bytecode(table, 9, bytecodes, sizes), std::nullopt);
  EXPECT_EQ(find_bytecode(table, 13, bytecodes, sizes), 0);
  EXPECT_EQ(find_bytecode(table, 14, bytecodes, sizes), 2);
  EXPECT_EQ(find_bytecode(table, 18, bytecodes, sizes), 6);
  EXPECT_EQ(find_bytecode(table, 25, bytecodes, sizes), 12);
  EXPECT_EQ(find_bytecode(table, 26, bytecodes, sizes), std::nullopt);
  EXPECT_EQ(find_bytecode(table, 13, bytecodes, {}), std::nullopt);
}

TEST(V8Tables, ATranslationBorrowsFromItsBasis) {
  const Bytes basis =
      "\4\0\4\4"
      "\1\x14\2"
      "\6\1"
      "\1\3\0"
      "\6\2"sv;
  const Bytes translation =
      "\4\x0e\4\4"
      "\x0a"
      "\1\x08\4"
      "\7\1"
      "\4\0\2\2"sv;
  EXPECT_EQ(distance_to_basis(translation), basis.size());
  EXPECT_THAT(read_translation(basis, {}, kFormat),
              ElementsAre(TranslatedFrame{10, 1}, TranslatedFrame{-1, 0}));
  EXPECT_THAT(read_translation(translation, basis, kFormat),
              ElementsAre(TranslatedFrame{10, 1}, TranslatedFrame{4, 2}));
  EXPECT_THAT(read_translation(translation, {}, kFormat), IsEmpty());
  EXPECT_THAT(read_translation(basis.substr(0, 9), {}, kFormat), IsEmpty());
}

TEST(V8Tables, GarbageGivesNothingOutOfBounds) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto garbage = [&] {
    std::string bytes(random() % 64, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() % 2 == 0 ? random() % 9 : random());
    return bytes;
  };
  for (int round = 0; round < 20000; ++round) {
    const std::string table = garbage();
    const std::string other = garbage();
    ASSERT_GE(find_position(table, random() % 256, round % 2 == 0).offset, -1);
    ASSERT_LE(find_bytecode(table, random() % 256, other, garbage()).value_or(0), other.size());
    ASSERT_LE(read_safepoints(table, 4).size(), table.size());
    ASSERT_LE(read_translation(table, other, kFormat).size(), table.size() + other.size());
  }
}

// A heap in which each type has a map, and the rest is up to the test.
class V8Heap : public ::testing::Test, public Memory {
 public:
  bool read_into(uint64_t address, std::span<char> out) override {
    ++reads;
    const Bytes found =
        slice({reinterpret_cast<char*>(words.data()), words.size() * 8}, address - kBase, out.size());
    std::ranges::copy(found, out.begin());
    return !found.empty();
  }

  Tagged add(std::initializer_list<uint64_t> fields) {
    const Tagged object = kBase + used * 8 + 1;
    for (const uint64_t field : fields) words[used++] = field;
    return object;
  }
  Tagged map_of(uint64_t type) { return add({root, type << 32}); }
  Tagged narrow(uint64_t text, uint64_t length) { return add({map_of(8), length << 32, text}); }

  static constexpr uint64_t kBase = 1 << 20;
  std::vector<uint64_t> words = std::vector<uint64_t>(1024);
  size_t used = 0;
  size_t reads = 0;
  Tagged root = add({kBase + 1, uint64_t{200} << 32});
  Layout layout{.type = {128, 129, 130, 131, 132, 133, 134, 135, 136, 137},
                .shared = {8, 16, 24, 32},
                .script = {8, 16, 24, 32},
                .bytecode = {16, 24},
                .code = {8, 16, 24, 32, 40, 16, 1, 0},
                .deopt = {1, 2, 3, true},
                .type_in_map = 12,
                .shared_in_function = 8,
                .first_local_in_scope = 3,
                .translations = kFormat,
                .bytecode_sizes = "\1\1\2\1\1\3\1\1\5"};
};

TEST_F(V8Heap, ReadsStringsOfEveryShape) {
  Heap heap(*this, layout);
  const Tagged latin = narrow(0x65'df'f6'72'47, 5);
  const Tagged wide = add({map_of(0), uint64_t{4} << 32, 0xd800'de00'd83d'9762});
  const Tagged sliced = add({map_of(11), uint64_t{2} << 32, latin, uint64_t{1} << 32});
  const Tagged joined = add({map_of(1), uint64_t{6} << 32, sliced, wide});
  const Tagged endless = add({map_of(5), uint64_t{1} << 32, 0});
  words[used - 1] = endless;
  const Tagged too_long = add({map_of(11), uint64_t{9} << 32, latin, 0});
  EXPECT_EQ(heap.text_of(latin), "Größe");
  EXPECT_EQ(heap.text_of(joined), "rö面😀");  // without the half of a character at its end
  for (const Tagged wrong : {endless, too_long, root, Tagged{0}, Tagged{1}})
    EXPECT_EQ(heap.text_of(wrong), "");
}

TEST_F(V8Heap, AFrameIsNamedOnlyByItsOwnFunction) {
  const Tagged script = add({map_of(131), narrow(0x66'0a'0a, 3), narrow('s', 1), 0});
  const auto add_function = [&](char name, Tagged bytecode) {
    const Tagged scope = add({map_of(130), 0, 0, 0, narrow(name, 1), 0, uint64_t{2} << 32});
    return add({map_of(129), bytecode, scope, script, 7});
  };
  const Tagged bytecode = add({map_of(133), 0, 0});
  const Tagged owner = add_function('f', bytecode);
  const Tagged other = add_function('g', add({map_of(133), 0, 0}));
  memory::Allowance allowance;
  ManagedFrames frame_table("node", profile::FrameType::kJavaScript, allowance);
  FrameNamer namer(*this, layout, frame_table);
  const uint64_t frame_id = frame_table.id_of({"f", "s", 3, 1, 3});

  EXPECT_EQ(namer.name_interpreted({other}, bytecode, 0), std::nullopt);
  EXPECT_EQ(namer.name_interpreted({owner, 7, true}, bytecode, 0), frame_id);
  EXPECT_EQ(namer.name_interpreted({other, 7, true}, bytecode, 0), std::nullopt);
  EXPECT_EQ(namer.name_interpreted({other}, bytecode, 0), frame_id);
  EXPECT_EQ(namer.name_function({other}), ManagedFrames::kUnnamed);
  EXPECT_EQ(namer.name_interpreted({owner, 6, true}, bytecode, 0),
            std::nullopt);  // an earlier one, now collected
  EXPECT_EQ(namer.name_function({owner, 6, true}), ManagedFrames::kUnnamed);

  words.clear();  // the process has ended
  namer.begin(UINT64_MAX);
  EXPECT_EQ(namer.name_function({owner, 7, true}), frame_id);
}

TEST_F(V8Heap, TheProgramsOwnStringsAreNotTakenForNames) {
  const Tagged script = add({map_of(131), narrow('f', 1), narrow(0x62'0a'61, 3), 0, 0});
  const auto name_with = [&](uint64_t text) {
    const Tagged string = add({map_of(40), uint64_t{3} << 32, text});
    const Tagged scope = add({map_of(130), 0, 0, 0, string, 0, string, 0});
    const Tagged shared = add({map_of(129), 0, scope, script, 0});
    Heap heap(*this, layout);
    memory::Allowance allowance;
    ManagedFrames frame_table("node", profile::FrameType::kJavaScript, allowance);
    return Functions(heap, frame_table, nullptr).find(shared)->name;
  };
  EXPECT_EQ(name_with(0x62'2e'61), "a.b");
  EXPECT_EQ(name_with(0x62'3d'61), "(anonymous [eval]:1)");
  EXPECT_EQ(name_with(0x63'62'61), "(anonymous [eval]:1)");
}

// Every object has a true map, and fields that lead anywhere.
TEST_F(V8Heap, AGarbledHeapCostsBoundedWork) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<Tagged> maps;
  for (const int type : {0, 1, 2, 3, 5, 8, 129, 129, 130, 131, 132, 133, 134, 135, 136, 137})
    maps.push_back(map_of(type));
  constexpr size_t kFirst = 66;
  constexpr size_t kWords = 8;
  const auto any_object = [&] { return kBase + (kFirst + random() % 100 * kWords) * 8 + 1; };
  size_t named = 0;
  for (int round = 0; round < 2000; ++round) {
    for (size_t at = kFirst; at < words.size(); ++at) {
      const std::array<uint64_t, 5> choices{any_object(), any_object(), random() % 9 << 32, random() % 600,
                                            random()};
      words[at] =
          (at - kFirst) % kWords == 0 ? maps[random() % maps.size()] : choices[random() % choices.size()];
    }
    memory::Allowance allowance;
    ManagedFrames frame_table("node", profile::FrameType::kJavaScript, allowance);
    FrameNamer namer(*this, layout, frame_table);
    for (int frame = 0; frame < 100; ++frame) {
      reads = 0;
      const Identity identity{any_object(), 0, frame % 2 == 0};
      const Code code{any_object(), static_cast<Code::Kind>(random() % 3), any_object(), 200};
      named += namer.name_function(identity) != ManagedFrames::kUnnamed ? 1 : 0;
      namer.name_interpreted(identity, any_object(), static_cast<int>(random() % 9));
      namer.name_call(identity, any_object());
      namer.name_instruction(identity, code, code.start + random() % code.size);
      ASSERT_LT(reads, 1000);
    }
  }
  EXPECT_GT(named, 10);
}

TEST(V8Layout, AFileWithoutV8IsUnsupported) {
  const Result<Layout> layout = read_layout(ElfFile("not a program"));
  ASSERT_FALSE(layout);
  EXPECT_EQ(layout.error().reason, "RuntimeUnsupported");
  EXPECT_THAT(layout.error().message, ::testing::HasSubstr("Node.js with an unknown V8"));
}

}  // namespace
}  // namespace podprof::agent::v8
