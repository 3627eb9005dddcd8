#include "node-agent/recording/file_releaser.h"

#include <algorithm>

#include "common/base/future.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {

void FileReleaser::add(std::shared_ptr<FileCode> code, std::vector<uint64_t> addresses) {
  if (addresses.empty()) return;
  std::shared_ptr<SavedNames> names = code->names();
  waiting_.push_back({std::move(code), std::move(names), std::move(addresses)});
}

void FileReleaser::start() {
  if (waiting_.empty() || is_under_way(running_)) return;
  running_ = std::async(std::launch::async, &FileReleaser::release, this, std::exchange(waiting_, {}));
}

void FileReleaser::release(std::vector<File> files) {
  for (File& file : files) {
    std::ranges::sort(file.addresses);
    file.addresses.erase(std::ranges::unique(file.addresses).begin(), file.addresses.end());
    const auto turn = turns_ != nullptr ? turns_->take_turn() : std::unique_lock<std::timed_mutex>();
    file.names->save(*file.code, file.addresses);
    file = {};
  }
  cpu_nanos_ += thread_cpu_nanos();
}

}  // namespace podprof::agent
