#include "node-agent/processes/runtime_kinds.h"

#include <fmt/core.h>

#include <vector>

#include "common/reasons/capture.h"
#include "node-agent/elf/symbol_table.h"
#include "node-agent/runtimes/cpython/cpython.h"
#include "node-agent/runtimes/dotnet/dotnet.h"
#include "node-agent/runtimes/hotspot/hotspot.h"
#include "node-agent/runtimes/php/php.h"
#include "node-agent/runtimes/ruby/ruby.h"
#include "node-agent/runtimes/v8/v8_runtime.h"

namespace podprof::agent {

const RuntimeKind* runtime_in(const ElfFile& elf) {
  static const std::vector<RuntimeKind> kKinds{
      cpython::kKind, v8::kKind, hotspot::kKind, php::kKind, ruby::kKind, dotnet::kKind,
  };
  for (const RuntimeKind& kind : kKinds) {
    if (find_export(elf, kind.marker)) return &kind;
  }
  return nullptr;
}

Result<> check_architecture(const RuntimeKind& kind, const ElfFile& elf) {
  if (kind.is_read_on_arm64 || architecture_of(elf).elf_machine == EM_X86_64) return {};
  return Error{
      .reason = reason::kRuntimeUnsupported,
      .message = fmt::format("podprof does not read {} on arm64, so its stacks are native only", kind.name),
      .remedy = "profile it on an x86-64 node"};
}

}  // namespace podprof::agent
