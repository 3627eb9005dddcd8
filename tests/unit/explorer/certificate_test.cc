#include "explorer/shared/certificate.h"

#include <gtest/gtest.h>

namespace podprof::shared {
namespace {

using namespace std::chrono_literals;

TEST(Bundle, KeepsOnlyOtherReplicasCertificatesThatAreValid) {
  const auto made = [](const char* owner, Duration lifetime) {
    return make_certificate(owner, "podprof-explorer.test.svc", lifetime).value().certificate;
  };
  const std::string other = made("b", 1h);
  const std::string own = made("a", 1h);
  EXPECT_EQ(renew_bundle(made("a", 1h) + made("c", -1min) + other + "damage", "a", own), other + own);
}

}  // namespace
}  // namespace podprof::shared
