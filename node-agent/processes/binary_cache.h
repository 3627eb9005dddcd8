#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <tuple>

#include "node-agent/processes/binary.h"

namespace podprof::agent {

// Lets processes share binaries, and holds each until its names have been saved. Each capture has its own,
// so one tenant's debug files never name another's frames. For one thread at a time, but for `hold`.
class BinaryCache {
 public:
  // Each binary searches as `search` says, in its own process's root.
  explicit BinaryCache(DebugSearch search = {},
                       std::shared_ptr<RulesByFile> rules = std::make_shared<RulesByFile>())
      : search_(std::move(search)), rules_(std::move(rules)) {}

  std::shared_ptr<Binary> open(const FoundFile& file, const BinaryPlace& place);
  // Stands for a file that could not be opened.
  std::shared_ptr<Binary> missing(const std::string& path);
  // The kernel gives every 64-bit process the same one.
  std::shared_ptr<Binary> vdso();
  // Holds other code in the same way.
  void hold(std::shared_ptr<FileCode> code);
  // Replicas of an image see its files through mounts of their own. This has such copies share their names,
  // and their unwind rules with other captures too. What marks a copy could be forged, so they share only
  // within one tenant.
  void share(Binary& binary, const std::string& tenant);

  // Has each binary look whether its file was deleted, and make room for more rules.
  void check_files();
  // Gives up what no process has any more. A file that still exists is kept for one more call, as the same
  // programs tend to run again.
  std::vector<std::shared_ptr<FileCode>> take_unused();
  // The unwind rules, which are worked out again as they are needed.
  void drop_caches();

 private:
  // Device, inode, size, change time, and the link that it goes by. A build ID can be forged.
  using Key = std::tuple<uint64_t, uint64_t, int64_t, int64_t, int64_t, std::string>;
  struct Entry {
    std::shared_ptr<Binary> binary;
    bool is_new_file = false;
    bool was_unused = false;
  };

  DebugSearch search_;
  std::shared_ptr<RulesByFile> rules_;
  absl::flat_hash_map<Key, Entry> files_;
  absl::flat_hash_map<std::string, std::shared_ptr<Binary>> missing_;
  // By tenant and identity.
  absl::flat_hash_map<std::pair<std::string, std::string>, std::weak_ptr<SavedNames>> names_;
  std::mutex others_mutex_;
  std::vector<std::shared_ptr<FileCode>> others_;
  std::shared_ptr<Binary> vdso_;
  uint64_t checks_ = 0;
};

}  // namespace podprof::agent
