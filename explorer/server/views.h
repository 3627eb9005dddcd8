#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/kube/client.h"
#include "explorer/library/library.h"

namespace podprof::server {

struct SavedView {
  std::string name;
  std::string state;
  std::string saved_by;
  int64_t saved_at = 0;  // milliseconds since the epoch
};
kube::Json to_json(const SavedView& view);

// Thread-safe.
class Views {
 public:
  using Edit = std::function<Result<>(std::vector<SavedView>&)>;

  virtual ~Views() = default;
  virtual Result<std::vector<SavedView>> list(const std::string& ns, const library::Permit& permit) = 0;
  Result<> save(const std::string& ns, const SavedView& view, const library::Permit& permit);
  Result<> remove(const std::string& ns, const std::string& name, const library::Permit& permit);

 private:
  virtual Result<> change(const std::string& ns, const library::Permit& permit, const Edit& edit) = 0;
};

// One user's views, whatever their namespace.
std::unique_ptr<Views> views_in_file(std::string path);
// Each namespace's views in a ConfigMap there, so that they end with it and its roles say who may change
// them.
std::unique_ptr<Views> views_in_cluster(std::shared_ptr<kube::Client> client);

}  // namespace podprof::server
