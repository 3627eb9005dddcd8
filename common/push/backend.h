#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "common/api/results.h"
#include "common/kube/client.h"

namespace podprof::push {

using HeaderSource = std::function<Result<http::Headers>()>;
// Each entry of the Secret is a header. With no name, there are none.
HeaderSource secret_headers(std::shared_ptr<kube::Client> client, std::string ns, std::string name);

// The bodies of the requests that carry one artifact.
Result<std::vector<std::string>> bodies_for(std::string_view artifact, const api::BackendRef& backend);

// Pyroscope's push API, or an OTLP receiver. Not thread-safe.
class Backend {
 public:
  Backend(api::BackendRef ref, HeaderSource headers) : ref_(std::move(ref)), source_(std::move(headers)) {}

  [[nodiscard]] const api::BackendRef& ref() const { return ref_; }
  // An error is kPermanent if the same body would never be taken.
  Result<> send(const std::string& body, const std::stop_token& stop);
  // How long the last answer asked us to wait.
  [[nodiscard]] Duration retry_after() const { return retry_after_; }

 private:
  Result<http::Request> prepare();
  Result<> judge(const http::Response& response);

  api::BackendRef ref_;
  HeaderSource source_;
  std::unique_ptr<http::Client> transport_;
  http::Headers headers_;
  kube::Time headers_expire_;
  Duration retry_after_{};
};

}  // namespace podprof::push
