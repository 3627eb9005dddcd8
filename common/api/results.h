#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/kube/meta.h"

// What several resources say about results.
namespace podprof::api {

using kube::Time;

// One run of one session.
struct RunRef {
  std::string ns;
  std::string name;
  std::string uid;
  int64_t run = 0;

  [[nodiscard]] std::string session_key() const { return ns + "/" + name; }
  bool operator==(const RunRef&) const = default;
};

struct S3Location {
  std::string endpoint;  // empty for AWS
  std::string bucket;
  std::string region;
  std::string prefix;
  std::string addressing;  // "path", "virtualHost", or empty to choose
  std::string ca_bundle;   // PEM
  bool operator==(const S3Location&) const = default;
};

// A place for results. Without a bucket it is the session's ConfigMaps.
struct StoreRef {
  std::string name;
  S3Location s3;
  std::string credentials_secret;  // in the install namespace; empty in a session's status

  [[nodiscard]] bool is_s3() const { return !s3.bucket.empty(); }
  bool operator==(const StoreRef&) const = default;
};

struct Artifact {
  std::string name;  // of the ConfigMap, or the object's key
  std::string store;
  std::string node;
  Time start_time;
  int64_t bytes = 0;
  bool operator==(const Artifact&) const = default;
};

struct Process {
  std::string ns;
  std::string pod;
  std::string container;
  std::string node;
  int64_t pid = 0;
  std::string name;
  std::string runtime;
  uint64_t samples = 0;
  bool operator==(const Process&) const = default;
};

// A stretch of a run that one node's results do not cover.
struct Gap {
  std::string node;
  Time start_time;
  Time end_time;
  std::string reason;
  bool operator==(const Gap&) const = default;
};

}  // namespace podprof::api
