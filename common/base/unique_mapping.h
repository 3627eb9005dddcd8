#pragma once

#include <sys/mman.h>

#include <memory>

namespace podprof {

struct Unmap {
  size_t size = 0;
  void operator()(char* data) const { munmap(data, size); }
};

using UniqueMapping = std::unique_ptr<char, Unmap>;

// From the start of a file. Null if it cannot be mapped.
inline UniqueMapping map_file(int fd, size_t size, int protection, int flags) {
  void* data = mmap(nullptr, size, protection, flags, fd, 0);
  return {data != MAP_FAILED ? static_cast<char*>(data) : nullptr, Unmap{size}};
}

}  // namespace podprof
