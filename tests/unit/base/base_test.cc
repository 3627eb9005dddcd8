#include <gmock/gmock.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/gzip.h"
#include "common/base/utf8.h"

namespace podprof {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(Duration, ReadsGoNotation) {
  EXPECT_EQ(*parse_duration("1m30s"), 90s);
  EXPECT_EQ(*parse_duration("1.5h"), 90min);
  EXPECT_EQ(*parse_duration("250ms"), 250ms);
  EXPECT_EQ(format_duration(90s), "1m30s");
}

TEST(Duration, AsksForAUnit) {
  for (const char* text : {"30", "0", "", "-5s", "inf", "1d", "999999999h"}) {
    const Result<Duration> parsed = parse_duration(text);
    ASSERT_FALSE(parsed) << text;
    EXPECT_THAT(parsed.error().describe(), HasSubstr("a number and a unit"));
  }
}

TEST(Gzip, RoundTripsSeveralMembers) {
  const std::string large(300'000, 'x');
  EXPECT_EQ(*gunzip(gzip(large) + gzip("tail"), kMebibyte), large + "tail");
  EXPECT_EQ(*gunzip(gzip(""), 1), "");
}

TEST(Gzip, RefusesCutDataAndBombs) {
  const std::string packed = gzip(std::string(4 * kMebibyte, 'x'));
  EXPECT_THAT(gunzip(packed.substr(0, packed.size() / 2), 8 * kMebibyte).error().message,
              HasSubstr("cut short"));
  EXPECT_EQ(gunzip(packed, kMebibyte).error().reason, "TooLarge");
}

TEST(File, ReplacesAndReadsBackWithinALimit) {
  const std::string path = testing::TempDir() + "podprof-file-" + std::to_string(getpid());
  ASSERT_TRUE(write_file(path, "the older, longer text"));
  ASSERT_TRUE(write_file(path, "newer"));
  EXPECT_EQ(*read_file(path), "newer");
  EXPECT_EQ(read_file(path, 4).error().reason, "TooLarge");
  unlink(path.c_str());
  EXPECT_THAT(read_file(path).error().message, HasSubstr(path + ": No such file"));
}

TEST(Utf8, KeepsCharactersAndReplacesWhatOnlyLooksLikeThem) {
  EXPECT_EQ(valid_utf8("aé面🔥"), "aé面🔥");
  EXPECT_EQ(valid_utf8("\xed\xa0\x80|\xe0\x80\x80|\xf4\x90\x80\x80|\x80|\xe9\x9d"), "???|???|????|?|??");
}

}  // namespace
}  // namespace podprof
