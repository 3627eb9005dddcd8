#pragma once

#include <absl/container/inlined_vector.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/profile/profile.h"

namespace podprof::agent {

struct SourceLine {
  std::string_view function;  // as the file has it, mangled or not
  std::string_view file;
  int32_t line = 0;
  int32_t column = 0;
  int32_t start_line = 0;
};

// Innermost inlined call first.
using SourceLines = absl::InlinedVector<SourceLine, 4>;

struct FrameName {
  profile::FrameType type = profile::FrameType::kNative;
  uint64_t address = 0;  // as it may be shown: relative to its file or symbol
  bool named = true;     // false when the function's name is only a place, such as libfoo.so+0x1a2b
  SourceLines lines;
};

// Something that holds code and can name it: a file, the kernel, or a process's generated code.
class CodeSource : public std::enable_shared_from_this<CodeSource> {
 public:
  struct Description {
    std::string path;
    std::string build_id;
    uint64_t size = 0;
  };
  // The name's strings are valid during the call.
  using Sink = std::function<void(const FrameName&)>;

  virtual ~CodeSource() = default;
  [[nodiscard]] virtual Description describe() const = 0;
  // Calls `sink` once for each of the ascending addresses, in order.
  virtual void name(std::span<const uint64_t> addresses, const Sink& sink) = 0;
};

}  // namespace podprof::agent
