#include <elf.h>

#include <cstring>

#include "common/base/gzip.h"
#include "common/profile/pprof.h"
#include "tests/fuzz/parsers.h"

namespace podprof::testing {
namespace {

using namespace std::string_literals;

auto writer_into(std::string& image) {
  return [&image](size_t offset, const auto& value) { std::memcpy(&image[offset], &value, sizeof(value)); };
}

// A real Go program is over a megabyte, in which few mutations would hit its tables. This has one function
// with an inlined call, and its addresses are its offsets.
std::string tiny_go_program() {
  enum : uint32_t {
    kData = 0x100,
    kModule = 0x120,
    kTable = 0x280,
    kTree = 0x380,
    kText = 0x3c0,
    kEnd = 0x400
  };
  std::string image(kEnd, '\0');
  const auto put = writer_into(image);
  put(0, Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
                    .e_phoff = sizeof(Elf64_Ehdr),
                    .e_phnum = 2});
  put(sizeof(Elf64_Ehdr), std::array{Elf64_Phdr{PT_LOAD, PF_W, kData, kData, 0, kText - kData},
                                     Elf64_Phdr{PT_LOAD, PF_X, kText, kText, 0, kEnd - kText}});
  put(kData, "\xff Go buildinf:");
  put(kModule, std::array<uint64_t, 2>{kTable, kTable + 72});
  put(kModule + 20 * 8, std::array<uint64_t, 3>{kText, kEnd, kText});
  put(kModule + 37 * 8, std::array<uint64_t, 4>{1, 2, kTree, kTree});
  put(kTable, std::array<uint64_t, 9>{0x08010000fffffff1, 1, 1, 0, 72, 96, 100, 112, 128});
  put(kTable + 72, "main.outer");
  put(kTable + 83, "main.inner");
  put(kTable + 100, "main.go");
  put(kTable + 113, std::array<char, 7>{2, 0x40, 0, 0, 0x10, 2, 0x30});  // 0 throughout; -1 and then 0
  put(kTable + 128, std::array<uint32_t, 22>{0, 16, 0x40, 0,  // the index, the record, and its tables
                                             0, 0, 0, 0, 1, 1, 1, 3, 0, 1, 4 << 24, 0, 0, 4});
  put(kTree, std::array<uint32_t, 4>{0, 11, 0, 7});
  return image;
}

std::string small_profile() {
  profile::Profile made;
  const profile::StringId name = made.strings.intern("cpu");
  made.sample_types = {{name, name}};
  made.functions = {{.name = name}};
  made.mappings = {{.file = name}};
  made.locations = {{.mapping = 0, .lines = {{0, 1, 2}}}};
  made.label_sets = {{{.key = name, .text = name}}};
  made.values_of(made.add_sample(std::array<uint32_t, 2>{0, 0}, 0))[0] = 5;
  made.timeline = {{.time_nanos = 1000}};
  made.quality.emplace().lost["RingFull"] = 1;
  return gunzip(profile::encode_pprof(made), 1 << 20).value();
}

// A real recording has 100 KB of metadata. This has one sample, of one frame. Each number fits in a byte.
std::string tiny_recording() {
  std::vector<std::string> names;
  const auto byte = [](size_t number) { return std::string(1, static_cast<char>(number)); };
  const auto name = [&](const std::string& text) {
    names.push_back(text);
    return byte(names.size() - 1);
  };
  using Texts = std::vector<std::string>;
  const auto element = [&](const char* tag, const Texts& attributes, const Texts& children) {
    std::string bytes = name(tag) + byte(attributes.size() / 2);
    for (const std::string& text : attributes) bytes += name(text);
    bytes += byte(children.size());
    for (const std::string& child : children) bytes += child;
    return bytes;
  };
  const auto type = [&](const char* id, const char* title, const Texts& fields = {}) {
    return element("class", {"id", id, "name", title}, fields);
  };
  const auto field = [&](const char* title, const char* id, const char* key = "", const char* value = "") {
    return element("field", {"name", title, "class", id, key, value}, {});
  };
  const Texts types{type("2", "java.lang.String"),
                    type("3", "int"),
                    type("4", "Symbol", {field("string", "2")}),
                    type("5", "Method", {field("name", "4", "constantPool", "true")}),
                    type("6", "Frame", {field("method", "5"), field("lineNumber", "3")}),
                    type("7", "Trace", {field("frames", "6", "dimension", "1")}),
                    type("8", "jdk.ExecutionSample", {field("stackTrace", "7", "constantPool", "true")})};
  const std::string tree = element("root", {}, {element("metadata", {}, types)});
  std::string metadata = "\0\0\0\0"s + byte(names.size());
  for (const std::string& text : names) metadata += "\3" + byte(text.size()) + text;
  const auto record = [&](const std::string& body) {
    return byte(0x80 | (body.size() + 2) % 128) + byte((body.size() + 2) / 128) + body;
  };
  const std::string records =
      record(metadata + tree) + record("\1\0\0\0\0\2\4\1\1\4\3run\7\1\1\1\1\11"s) + record("\10\1");
  std::string header = "FLR\0\0\2\0\1"s;
  for (const size_t word : std::array<size_t, 7>{68 + records.size(), 0, 68, 1000, 1000, 0, 1000})
    header += std::string(6, '\0') + byte(word >> 8U) + byte(word);
  return header + "\0\0\0\1"s + records;
}

// Each entry is a header, a name of up to 43 bytes, and a long.
std::string jvm_counters() {
  const auto bytes_of = [](const auto& value) {
    return std::string(reinterpret_cast<const char*>(&value), sizeof(value));
  };
  std::string region = std::string(24, '\0') + bytes_of(uint64_t{32});
  for (std::string name : {"sun.os.hrt.frequency", "sun.gc.generation.0.capacity",
                           "sun.gc.generation.0.space.0.used", "sun.gc.collector.0.time"}) {
    name.resize(44);
    region += bytes_of(std::array<uint32_t, 5>{72, 20, 0, 'J', 64}) + name + bytes_of(int64_t{1000});
  }
  return region;
}

// A DLL with the method Cart.Pay, and with the tables of a PDB that put it at line 5 of a.cs.
std::string tiny_assembly() {
  enum : uint32_t { kHeader = 0x40, kSections = 0x138, kCli = 0x160, kRoot = 0x180, kEnd = 0x400 };
  // From the root.
  constexpr uint32_t kTables = 0x60;
  constexpr uint32_t kStrings = 0xe0;
  constexpr uint32_t kBlobs = 0x120;
  std::string image(kEnd, '\0');
  const auto put = writer_into(image);
  put(0x3c, kHeader);
  put(kHeader, std::array<uint32_t, 7>{0x4550, 1 << 16, 0, 0, 0, kSections - kHeader - 24, 0x10b});
  put(kSections - 16, kCli);
  put(kSections + 8, kEnd);
  put(kCli + 8, kRoot);
  put(kRoot, "BSJB");
  put(kRoot + 18, uint16_t{3});
  put(kRoot + 20, std::array<uint32_t, 9>{kTables, 0, 0, kBlobs, 0, 0, 0, kStrings});
  put(kRoot + 28, "#~");
  put(kRoot + 40, "#Blob");
  put(kRoot + 56, "#Strings");
  put(kRoot + kTables + 8, uint64_t{0x3'0000'0000'0044});  // types, methods, documents and their lines
  put(kRoot + kTables + 24, std::array<uint32_t, 4>{1, 1, 1, 1});
  put(kRoot + kTables + 40,
      std::array<uint16_t, 20>{0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 6, 0, 0, 1, 0, 0, 0, 1, 9});
  put(kRoot + kStrings + 1, "Cart");
  put(kRoot + kStrings + 6, "Pay");
  put(kRoot + kBlobs + 1, "\2/\4\4a.cs");
  put(kRoot + kBlobs + 9, std::array<char, 7>{6, 0, 0, 1, 1, 5, 1});
  return image;
}

constexpr const char* kCpuProfile =
    R"({"nodes":[{"id":1,"callFrame":{"functionName":"root"},"children":[2]},{"id":2,"callFrame":)"
    R"({"functionName":"f","url":"file:///a.js","lineNumber":3},"positionTicks":[{"line":5,"ticks":2}]}],)"
    R"("startTime":10,"endTime":90,"samples":[2,2,1],"timeDeltas":[20,-5,30]})";
constexpr const char* kSpeedscope =
    R"({"shared":{"frames":[{"name":"a","file":"a.py","line":2},{"name":"b"}]},"profiles":[)"
    R"({"type":"sampled","unit":"seconds","samples":[[0,1],[0]],"weights":[0.5,2]},)"
    R"({"type":"evented","unit":"none","endValue":9,"events":[{"type":"O","at":1,"frame":0},)"
    R"({"type":"O","at":2,"frame":1},{"type":"C","at":4,"frame":1}]}]})";
constexpr const char* kPerfOutput =
    "# a comment\napp 7/8 [001] 5.25: 1000 cpu-clock:u:\n\t 4a1 parse+0x1c (/app)\n  app.c:12\n"
    "\t 7f0 [unknown] (/lib/c.so)\n\n  app 8 5.26: 3 cycles: ffffffff81000000 idle ([kernel.kallsyms])\n";

}  // namespace

std::vector<std::string> fuzz_seeds() {
  const auto seed = [](Parser parser, const std::string& bytes) { return static_cast<char>(parser) + bytes; };
  return {
      seed(kElf, read_file(SEED_PROGRAM).value()),
      seed(kElf, tiny_go_program()),
      seed(kFrameProgram,
           "\x0c\x07\x08\x90\x01\x41\x0e\x10\x86\x02\x0a\x0f\x03\x76\x78\x06\x10\x03\x02\x76\x70\x0b"),
      seed(kExpression, "\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22\x12\x28\x01\x00\x96\x06"s),
      seed(kMaps, "1000-5000 r-xp 00001000 08:01 12 /app\n2000-3000 rwxp 00000000 00:00 0\n"),
      seed(kPerfMap, "1000 10 first\n0x1004 0x2 second name\n"),
      seed(kPprof, small_profile()),
      seed(kJfr, tiny_recording()),
      seed(kJsonProfile, kCpuProfile),
      seed(kJsonProfile, kSpeedscope),
      seed(kPerfScript, kPerfOutput),
      seed(kSourceMap,
           R"({"sourceRoot":"..","sources":["a.ts",null],"names":["f"],"mappings":"AAAA,gBAACA;C,CCgBD"})"),
      seed(kJvmCounters, jvm_counters()),
      seed(kDotnetAssembly, tiny_assembly()),
      seed(kDotnetBounds, "\0\x02\x21\x05"s + std::string(60, '\0')),
      seed(kRubyLines, std::string(400, '\1')),
      seed(kDemangler, "_ZNSt6vectorIiSaIiEE9push_backERKi"),
      seed(kDemangler, "_RNvCs1234_4shop9check_out"),
  };
}

}  // namespace podprof::testing
