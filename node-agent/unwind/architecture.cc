#include "node-agent/unwind/architecture.h"

namespace podprof::agent {

const Architecture& architecture_of(const ElfFile& elf) {
  return read_at<Elf64_Ehdr>(elf.image(), 0).e_machine == EM_AARCH64 ? arm64_architecture()
                                                                     : x86_64_architecture();
}

const Architecture& host_architecture() {
#ifdef __aarch64__
  return arm64_architecture();
#else
  return x86_64_architecture();
#endif
}

}  // namespace podprof::agent
