#include "node-agent/elf/file_root.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <cerrno>

namespace podprof::agent {

std::optional<FoundFile> FileRoot::find(const std::string& path) const {
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  // The kernel gives up on ".." when a rename or a mount happens meanwhile.
  for (int attempt = 0; attempt < 4; ++attempt) {
    UniqueFd handle(
        static_cast<int>(syscall(SYS_openat2, directory_.get(), path.c_str(), &how, sizeof(how))));
    if (handle || errno != EAGAIN) return FoundFile::from_handle(std::move(handle));
  }
  return std::nullopt;
}

}  // namespace podprof::agent
