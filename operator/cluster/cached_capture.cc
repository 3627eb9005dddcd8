#include "operator/cluster/cached_capture.h"

#include <utility>

#include "common/base/file.h"
#include "common/base/gzip.h"
#include "common/kube/json.h"

namespace podprof::control {
namespace {

constexpr size_t kMaxBulkBytes = 64 * kMebibyte;  // far more than the API server takes

}  // namespace

CachedCapture CachedCapture::from_json(const kube::Json& object) {
  CachedCapture cached{api::NodeCapture::from_json(object)};
  const kube::Json bulk{{"spec", kube::at(object, {"spec"})},
                        {"status", {{"tally", kube::at(object, {"status", "tally"})}}}};
  cached.bulk = gzip(kube::dump(bulk));
  cached.bulk.shrink_to_fit();

  // Assigning an empty value would keep a string's or a vector's memory.
  const auto release = []<typename T>(T& part) { std::ignore = std::exchange(part, T{}); };
  for (api::CaptureTarget& target : cached.spec.targets) release(target.labels);
  release(cached.spec.node_labels);
  release(cached.spec.ended_targets);
  release(cached.spec.firings);
  release(cached.spec.output.store);
  release(cached.spec.output.push);
  api::Tally tally = std::exchange(cached.status.tally, {});
  cached.status.tally.firing_count = tally.firing_count;
  cached.status.tally.firings = std::move(tally.firings);
  release(cached.meta.labels);
  return cached;
}

api::NodeCapture CachedCapture::whole() const {
  const Result<kube::Json> parts = kube::parse_json(gunzip(bulk, kMaxBulkBytes).value());
  api::NodeCapture capture = api::NodeCapture::from_json(parts.value());
  api::Tally tally = std::move(capture.status.tally);
  capture.meta = meta;
  capture.status = status;
  capture.status.tally = std::move(tally);
  return capture;
}

}  // namespace podprof::control
