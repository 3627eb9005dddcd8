#include "node-agent/runtimes/cpython/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "node-agent/elf/symbol_table.h"
#include "node-agent/runtimes/runtime.h"

namespace podprof::agent::cpython {
namespace {

// Marks a value that is the place, in _PyRuntime, where the interpreter states the real one.
constexpr uint16_t kPublishedAt = 0x8000;
constexpr std::string_view kPublishedCookie = "xdebugpy";
constexpr size_t kFreeThreadedAt = 16;

constexpr auto kBuilds = std::to_array<Build>({
#include "node-agent/runtimes/cpython/layouts.inc"
});

// Py_Version came with 3.11. Earlier versions are told by the functions that they added. 0 is older still.
int minor_version_of(const ElfFile& elf) {
  if (const std::optional<Elf64_Sym> version = find_export(elf, "Py_Version"))
    return read_at<uint8_t>(elf.bytes_at(version->st_value), 2);
  if (find_export(elf, "Py_NewRef")) return 10;
  return find_export(elf, "PyFrame_GetBack") ? 9 : 0;
}

void take_published(Bytes runtime, cpython_layout& layout) {
  using Offsets = std::array<uint16_t, (sizeof(layout) - sizeof(layout.runtime)) / sizeof(uint16_t)>;
  Offsets offsets;
  char* const start = reinterpret_cast<char*>(&layout) + sizeof(layout.runtime);
  std::memcpy(offsets.data(), start, sizeof(offsets));
  for (uint16_t& offset : offsets) {
    if (offset >= kPublishedAt) offset = read_at<uint16_t>(runtime, offset - kPublishedAt);
  }
  std::memcpy(start, offsets.data(), sizeof(offsets));
}

// BPF copies a frame, and a code object's names, in one read each.
bool suits_reader(const cpython_layout& at) {
  const auto is_word_within = [](int offset, int bytes) {
    return offset >= 0 && offset < bytes && offset % 8 == 0;
  };
  return is_word_within(at.frame_previous, CPYTHON_FRAME_BYTES) &&
         is_word_within(at.frame_code, CPYTHON_FRAME_BYTES) &&
         is_word_within(at.frame_instruction, CPYTHON_FRAME_BYTES) && at.frame_owner < CPYTHON_FRAME_BYTES &&
         is_word_within(at.code_name - at.code_file, CPYTHON_CODE_BYTES) &&
         is_word_within(at.code_lines - at.code_file, CPYTHON_CODE_BYTES);
}

}  // namespace

Result<Build> build_of(const ElfFile& elf, uint64_t bias) {
  const int minor = minor_version_of(elf);
  const std::optional<Elf64_Sym> symbol = find_export(elf, "_PyRuntime");
  const Bytes runtime = symbol ? elf.bytes_at(symbol->st_value) : Bytes();
  const bool is_free_threaded =
      runtime.starts_with(kPublishedCookie) && read_at<uint64_t>(runtime, kFreeThreadedAt) != 0;
  const auto* known = std::ranges::find_if(kBuilds, [&](const Build& build) {
    return build.minor_version == minor && build.is_free_threaded == is_free_threaded;
  });
  if (!symbol || known == kBuilds.end()) {
    return unsupported_runtime("CPython", minor == 0 ? "3.8 or older" : fmt::format("3.{}", minor),
                               "3.9 to 3.15");
  }
  Build build = *known;
  build.layout.runtime = symbol->st_value + bias;
  take_published(runtime, build.layout);
  for (uint16_t* offset :
       {&build.coroutines.frame, &build.coroutines.state, &build.coroutines.stack_pointer}) {
    if (*offset >= kPublishedAt) *offset = read_at<uint16_t>(runtime, *offset - kPublishedAt);
  }
  if (!suits_reader(build.layout))
    return unsupported_runtime("CPython", fmt::format("3.{} with an unusual layout", minor), "3.9 to 3.15");
  return build;
}

}  // namespace podprof::agent::cpython
