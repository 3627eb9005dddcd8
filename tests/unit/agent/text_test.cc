#include "node-agent/runtimes/text.h"

#include <gtest/gtest.h>

namespace podprof::agent {
namespace {

TEST(Text, JoinsPairsOfSurrogatesAndReplacesLoneOnes) {
  const std::u16string units = std::u16string(u"a🔥") + char16_t{0xd83d};
  EXPECT_EQ(to_utf8({reinterpret_cast<const char*>(units.data()), 2 * units.size()}, 2), "a🔥\ufffd");
}

}  // namespace
}  // namespace podprof::agent
