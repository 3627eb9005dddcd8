#include "node-agent/processes/binary_cache.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/vfs.h>

#include <ctime>

namespace podprof::agent {
namespace {

// Files that are written, run and deleted again are new ones. The rest are checked less often, for the cost.
constexpr time_t kNewFileSeconds = 600;
constexpr uint64_t kChecksBetweenOldFiles = 8;

// An overlay has a device number of its own, and shows the rest as the image's file has it.
std::string identity_of(const FoundFile& file, const Binary& binary) {
  struct statfs system{};
  const bool is_overlay = fstatfs(file.open().get(), &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
  const struct stat& status = file.status();
  const CodeSource::Description description = binary.describe();
  return fmt::format("{} {} {} {}.{} {} {}", is_overlay ? 0 : status.st_dev, status.st_ino, status.st_size,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec, description.build_id, description.path);
}

}  // namespace

std::shared_ptr<Binary> BinaryCache::open(const FoundFile& file, const BinaryPlace& place) {
  const struct stat& status = file.status();
  Entry& entry = files_[{status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                         status.st_ctim.tv_nsec, place.link}];
  entry.was_unused = false;
  if (!entry.binary) {
    entry.is_new_file = status.st_ctim.tv_sec > std::time(nullptr) - kNewFileSeconds;
    MappedFile mapped = MappedFile::map(file);
    const Bytes image = mapped.bytes();
    DebugSearch search = search_;
    search.root = place.root;
    entry.binary =
        std::make_shared<Binary>(std::move(mapped), image, place.path, std::move(search), place.link);
    entry.binary->identity = identity_of(file, *entry.binary);
  }
  return entry.binary;
}

void BinaryCache::hold(std::shared_ptr<FileCode> code) {
  const std::lock_guard lock(others_mutex_);
  others_.push_back(std::move(code));
}

void BinaryCache::share(Binary& binary, const std::string& tenant) {
  if (binary.has_names() || binary.identity.empty() || tenant.empty()) return;
  std::weak_ptr<SavedNames>& known = names_[{tenant, binary.identity}];
  if (std::shared_ptr<SavedNames> names = known.lock()) binary.use_names(std::move(names));
  known = binary.names();
  binary.rules().share(rules_->of(tenant, binary.identity));
}

std::shared_ptr<Binary> BinaryCache::missing(const std::string& path) {
  std::shared_ptr<Binary>& binary = missing_[path];
  if (!binary) binary = std::make_shared<Binary>(MappedFile(), Bytes(), path, DebugSearch{});
  return binary;
}

std::shared_ptr<Binary> BinaryCache::vdso() {
  const auto* start = reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR));
  if (start == nullptr) return missing("[vdso]");
  if (!vdso_) {
    const auto header = read_at<Elf64_Ehdr>({start, sizeof(Elf64_Ehdr)}, 0);
    vdso_ = std::make_shared<Binary>(MappedFile(),
                                     Bytes(start, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)),
                                     "[vdso]", DebugSearch{});
  }
  return vdso_;
}

void BinaryCache::check_files() {
  const bool all = ++checks_ % kChecksBetweenOldFiles == 0;
  for (const auto& [key, entry] : files_) {
    if (all || entry.is_new_file) entry.binary->check_file();
    entry.binary->rules().clear_if_full();
  }
}

std::vector<std::shared_ptr<FileCode>> BinaryCache::take_unused() {
  std::vector<std::shared_ptr<FileCode>> unused;
  const auto take_if_unused = [&](const auto& code) {
    if (code.use_count() > 1) return false;
    unused.push_back(code);
    return true;
  };
  for (auto next = files_.begin(); next != files_.end();) {
    const auto at = next++;
    Entry& entry = at->second;
    const bool is_due =
        std::exchange(entry.was_unused, entry.binary.use_count() == 1) || entry.binary->is_deleted();
    if (is_due && take_if_unused(entry.binary)) files_.erase(at);
  }
  absl::erase_if(missing_, [&](const auto& entry) { return take_if_unused(entry.second); });
  std::erase_if(others_, take_if_unused);
  absl::erase_if(names_, [](const auto& entry) { return entry.second.expired(); });
  return unused;
}

void BinaryCache::drop_caches() {
  for (const auto& [key, entry] : files_) entry.binary->rules().clear();
}

}  // namespace podprof::agent
