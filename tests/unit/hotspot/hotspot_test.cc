#include <gmock/gmock.h>

#include <random>

#include "common/base/clock.h"
#include "node-agent/runtimes/hotspot/frames.h"
#include "node-agent/runtimes/hotspot/thread_names.h"

namespace podprof::agent::hotspot {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;
using testing::IsEmpty;

uint32_t unpack(Bytes bytes, Packing packing) {
  ByteReader reader(bytes);
  const uint32_t value = read_packed(reader, packing);
  EXPECT_TRUE(reader.ok() && reader.at_end());
  return value;
}

TEST(Encodings, PackedNumbersOfBothKinds) {
  EXPECT_EQ(unpack("\x00"sv, Packing::kAnyByte), 0);
  EXPECT_EQ(unpack("\xbf", Packing::kAnyByte), 191);
  EXPECT_EQ(unpack("\xc1\x02", Packing::kAnyByte), 193 + 2 * 64);
  EXPECT_EQ(unpack("\x01", Packing::kNoZeroByte), 0);
  EXPECT_EQ(unpack("\xc1\x02", Packing::kNoZeroByte), 192 + 1 * 64);
  for (const Bytes bad : {""sv, "\xc1"sv, "\x00"sv}) {
    ByteReader reader(bad);
    read_packed(reader, Packing::kNoZeroByte);
    EXPECT_FALSE(reader.ok());
  }
}

TEST(Encodings, LinesMayGoBackwards) {
  // Line 10 at bci 0, 12 at 5 and 9 at 45, then the end and whatever follows it.
  const LineTable lines("\xff\x00\x14\x2a\xff\x50\x05\x00\x2a"sv, Packing::kAnyByte);
  for (const auto& [bci, line] : {std::pair(kEntryBci, 10), {4, 10}, {5, 12}, {44, 12}, {45, 9}, {900, 9}})
    EXPECT_EQ(lines.line_at(bci), line) << bci;
  EXPECT_EQ(LineTable().line_at(3), 0);
}

TEST(Encodings, ScopesLeadOutwardsAndMayNotLoop) {
  EXPECT_THAT(read_scopes("\xff\x00\x01\x08\x01\x02\x00"sv, 4, Packing::kAnyByte),
              ElementsAre(Scope{2, kEntryBci}, Scope{1, 7}));
  EXPECT_THAT(read_scopes("\xff\x01\x01\x01", 1, Packing::kAnyByte), IsEmpty());
  EXPECT_THAT(read_scopes("\xff\x09\x01\x01", 1, Packing::kAnyByte), IsEmpty());
}

TEST(Encodings, FieldsSkipTheirOptionalParts) {
  EXPECT_THAT(read_field_stream("\x03\x01"
                                "\x08\x02\x0d\x01\x06\x63\x63"
                                "\x0a\x02\x11\x01\x01"),
              ElementsAre(Field{7, 12}, Field{9, 16}));
}

TEST(Encodings, GeneratedClassesHaveTheSameNameInEveryPod) {
  EXPECT_EQ(class_name("java/util/HashMap$Node"), "java.util.HashMap$Node");
  for (const auto* name : {"a/B$$Lambda$7", "a/B$$Lambda$14+0x0000000800c01000", "a/B$$Lambda+0x00007f00"})
    EXPECT_EQ(class_name(name), "a.B$$Lambda");
  EXPECT_EQ(class_name("a/B$$LambdaTest"), "a.B$$LambdaTest");
  EXPECT_EQ(source_path("java/util/HashMap$Node", "HashMap.java"), "java/util/HashMap.java");
  EXPECT_EQ(source_path("Main", "Main.kt"), "Main.kt");
  EXPECT_EQ(source_path("a/B", ""), "");
}

TEST(Encodings, GarbageGivesBoundedResults) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 5000; ++round) {
    std::string bytes(random() % 200, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() % 3 == 0 ? 0xff : random());
    const Packing packing = round % 2 == 0 ? Packing::kAnyByte : Packing::kNoZeroByte;
    EXPECT_LE(static_cast<uint32_t>(LineTable(bytes, packing).line_at(static_cast<int32_t>(random()))),
              UINT16_MAX);
    EXPECT_LE(read_scopes(bytes, random() % 210, packing).size(), 256);
    EXPECT_LE(read_field_stream(bytes).size(), bytes.size() / 5);
    EXPECT_LE(read_field_array(bytes).size(), bytes.size() / 12);
    EXPECT_LE(class_name(bytes).size(), bytes.size());
  }
}

// All of a process in 64 KiB, at address 0x10000.
class SmallMemory final : public Memory {
 public:
  static constexpr uint64_t kBase = 0x10000;
  static constexpr uint64_t kSize = 0x10000;

  bool read_into(uint64_t address, std::span<char> out) override {
    return slice(bytes_, address - kBase, out.size()).copy(out.data(), out.size()) == out.size();
  }
  void end() { bytes_.clear(); }
  void put(uint64_t address, uint64_t word) { std::memcpy(&bytes_.at(address - kBase), &word, sizeof(word)); }
  void put_text(uint64_t address, std::string_view text) {
    bytes_.replace(address - kBase, text.size(), text);
  }

 private:
  std::string bytes_ = std::string(kSize, '\0');
};

// Every field has a word of its own.
Layout plain_layout(int jdk) {
  return {.jdk = jdk,
          .interpreter_queue = 0x11010,
          .code_heaps = {{0x18000, 0x20000, 0x10000, 8}},
          .block = {16, 8},
          .blob = {0, 8, 16, 24, 32},
          .nmethod = {160, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128, 136, 144},
          .place = {16, 0, 4},
          .queue = {0, 8, 0, 8},
          .method = {8},
          .body = {56, 16, 8, 24, 32, 40, 1},
          .pool = {16, 0, 8},
          .klass = {0, 8, 16, 24},
          .symbol = {0, 8},
          .thread = {0, 8, 0},
          .objects = {.thread_class = 0x11000, .string_class = 0x11008}};
}

class OneMethod : public testing::Test {
 protected:
  static constexpr uint64_t kMethod = 0x11000;
  static constexpr uint64_t kBody = 0x11100;
  static constexpr uint64_t kPool = 0x11200;
  static constexpr uint64_t kClass = 0x11300;
  static constexpr uint64_t kClassName = 0x11400;
  static constexpr uint64_t kMethodName = 0x11500;

  OneMethod() {
    memory.put(kMethod + layout.method.body, kBody);
    memory.put(kBody + layout.body.pool, kPool);
    memory.put(kBody + layout.body.name_index, 1);
    memory.put(kPool + layout.pool.holder, kClass);
    memory.put(kPool + layout.pool.bytes + 8, kMethodName);
    memory.put(kClass + layout.klass.name, kClassName);
    memory.put(kClass + layout.klass.pool, kPool);
    put_symbol(kClassName, "a/First");
    put_symbol(kMethodName, "run");
  }
  void put_symbol(uint64_t address, std::string_view text) {
    memory.put(address, text.size());
    memory.put_text(address + layout.symbol.text, text);
  }
  std::string name_at(uint64_t time) {
    methods.begin();
    const auto method = methods.find(kMethod, time);
    return method ? method->name : "";
  }

  Layout layout = plain_layout(17);
  SmallMemory memory;
  memory::Allowance allowance;
  ManagedFrames frame_table{"java", profile::FrameType::kJava, allowance};
  Methods methods{layout, memory, frame_table};
};

TEST_F(OneMethod, ASampleThatMayHaveSeenEitherOfTwoClassesIsUnnamed) {
  EXPECT_EQ(name_at(monotonic_nanos()), "a.First.run");
  const uint64_t before_the_change = monotonic_nanos();
  put_symbol(kClassName, "a/Other");
  EXPECT_EQ(name_at(before_the_change), "");
  EXPECT_EQ(name_at(monotonic_nanos()), "a.Other.run");
}

TEST_F(OneMethod, IsUnnamedOnceUnloaded) {
  EXPECT_EQ(name_at(monotonic_nanos()), "a.First.run");
  memory.put(kBody + layout.body.pool, 0);
  EXPECT_EQ(name_at(monotonic_nanos()), "");
}

TEST_F(OneMethod, KeepsItsNameWhenTheJvmEnds) {
  EXPECT_EQ(name_at(monotonic_nanos()), "a.First.run");
  memory.end();
  EXPECT_EQ(name_at(monotonic_nanos()), "a.First.run");
}

TEST_F(OneMethod, IsNotNamedFromAClassThatDoesNotOwnIt) {
  memory.put(kClass + layout.klass.pool, 0x11600);
  EXPECT_EQ(name_at(monotonic_nanos()), "");
}

TEST(ReclaimWatch, AsksForChecksOnlyAroundAChange) {
  constexpr uint64_t kLater = 60'000'000'000;
  SmallMemory memory;
  ReclaimWatch watch({0x11000}, memory);
  const uint64_t quiet = watch.quiet_since(monotonic_nanos() + kLater);
  EXPECT_EQ(watch.quiet_since(monotonic_nanos() + kLater), quiet);
  memory.put(0x11000, 1);
  const uint64_t sample = monotonic_nanos();
  EXPECT_EQ(watch.quiet_since(sample), sample);
  EXPECT_GT(watch.quiet_since(sample + kLater), quiet);
  EXPECT_EQ(ReclaimWatch({}, memory).quiet_since(sample + kLater), sample + kLater);
}

constexpr uint64_t kLibraryBase = 0x400000;

// The least file that holds the names of blobs.
struct Library {
  Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
                    .e_machine = EM_X86_64,
                    .e_phoff = sizeof(Elf64_Ehdr),
                    .e_phentsize = sizeof(Elf64_Phdr),
                    .e_phnum = 1};
  Elf64_Phdr segment{.p_type = PT_LOAD, .p_filesz = sizeof(Library), .p_memsz = sizeof(Library)};
  char names[32] = "nmethod\0Interpreter\0stub";
};

// Most words are small numbers or pointers to other words, and the code heap is full of blobs with real
// names, so that the walk gets well past its first checks.
void scramble(SmallMemory& memory, const Layout& layout, std::mt19937_64& random) {
  const auto pointer = [&] { return SmallMemory::kBase + random() % SmallMemory::kSize / 8 * 8; };
  for (uint64_t at = 0x11000; at < 0x20000; at += 8) {
    const uint64_t kind = random() % 8;
    memory.put(at, kind == 0 ? random() : kind < 4 ? random() % 240 : pointer());
  }
  for (uint64_t block = 0x18000; block < 0x20000; block += 256) {
    const uint64_t blob = block + layout.block.bytes;
    memory.put(block + layout.block.used, 1);
    memory.put(blob + layout.blob.name, kLibraryBase + sizeof(Library::header) + sizeof(Library::segment) +
                                            std::array{0, 8, 20}.at(random() % 3));
    memory.put(blob + layout.blob.size, 240);
    memory.put(blob + layout.blob.code, layout.jdk == 17 ? blob + 8 : 8);
  }
}

TEST(Frames, ScrambledMemoryCostsFramesAndNothingElse) {
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed)
  const Library library;
  const ElfFile elf({reinterpret_cast<const char*>(&library), sizeof(library)});
  ASSERT_TRUE(elf.bytes_at(offsetof(Library, names)).starts_with("nmethod"));
  size_t moves = 0;
  for (int round = 0; round < 60; ++round) {
    const Layout layout = plain_layout(std::array{8, 17, 25}.at(round % 3));
    SmallMemory memory;
    scramble(memory, layout, random);
    memory::Allowance allowance;
    ManagedFrames frame_table("java", profile::FrameType::kJava, allowance);
    const RuntimeHost host{.memory = memory, .elf = elf, .bias = kLibraryBase, .frame_table = frame_table};
    const std::unique_ptr<Frames> reader = (round % 2 == 0 ? x86_64_frames : arm64_frames)(layout, host);
    Frames& frames = *reader;
    Objects objects(layout, memory);
    ThreadNames names(layout, memory, objects);
    for (uint32_t sample = 0; sample < 50; ++sample) {
      Cursor cursor;
      for (uint64_t& value : cursor.registers) value = 0x11000 + random() % 0x7000 / 8 * 8;
      cursor.registers[kPc] = 0x18000 + random() % 0x8000;
      Backtrace trace;
      frames.begin({.copied = memory, .time = monotonic_nanos()});
      for (int i = 0; i < 20 && frames.step(cursor, trace) == FrameStepper::Step::kMoved; ++i) ++moves;
      for (const TracedFrame& frame : trace.frames)
        frame_table.name({&frame.address, 1}, [](const FrameName&) {});
      EXPECT_LE(names.find(sample, frames.java_thread(), monotonic_nanos()).size(), 512);
    }
  }
  EXPECT_GT(moves, 100);
}

}  // namespace
}  // namespace podprof::agent::hotspot
