#pragma once

#include <string>

#include "common/base/duration.h"
#include "common/base/error.h"

// Each replica signs a certificate of its own and adds it to the APIService's bundle, so no key is ever
// stored.
namespace podprof::shared {

// Both in PEM.
struct KeyPair {
  std::string certificate;
  std::string key;
};

Result<KeyPair> make_certificate(const std::string& owner, const std::string& dns_name, Duration lifetime);

// The certificates of `bundle` that are of other owners and have not expired, and then `own`.
std::string renew_bundle(const std::string& bundle, const std::string& owner, const std::string& own);

}  // namespace podprof::shared
