#pragma once

#include <memory>
#include <optional>

#include "node-agent/runtimes/go/go_runtime.h"
#include "node-agent/spans/thread_context.h"
#include "node-agent/symbols/debug_files.h"
#include "node-agent/symbols/file_code.h"
#include "node-agent/unwind/rule_table.h"

namespace podprof::agent {

struct RuntimeKind;

// Where a process has a binary from.
struct BinaryPlace {
  std::shared_ptr<const FileRoot> root;
  std::string path;
  std::string link;  // by which it was started, if that has another name than the file
};

// An executable or library. One thread may unwind through it while another names its addresses.
class Binary final : public FileCode {
 public:
  // `image` is the file's contents, or memory that outlives the binary. It goes by the name of `link`, if
  // given.
  Binary(MappedFile file, Bytes image, std::string path, DebugSearch search, const std::string& link = {});

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const ElfFile& elf() const { return elf_; }
  [[nodiscard]] const std::optional<GoTable>& go() const { return go_; }
  [[nodiscard]] const std::optional<GoThreads>& go_threads() const { return go_threads_; }
  [[nodiscard]] const RuntimeKind* runtime() const { return runtime_; }
  [[nodiscard]] const std::optional<ThreadLocal>& thread_context() const { return thread_context_; }
  RuleTable& rules() { return rules_; }
  void check_file() { is_deleted_ = is_deleted_ || file_.is_deleted(); }
  // As of the last check.
  [[nodiscard]] bool is_deleted() const { return is_deleted_; }

  // The same for each container's view of one file of an image. Empty if it is no file.
  std::string identity;

  [[nodiscard]] Description describe() const override { return description_; }
  void name(std::span<const uint64_t> addresses, const Sink& sink) override;

 private:
  MappedFile file_;
  bool is_deleted_ = false;
  std::string path_;
  DebugSearch search_;
  ElfFile elf_;
  Description description_;
  size_t fingerprint_;
  FrameTable frames_;
  std::optional<GoTable> go_;
  std::optional<GoThreads> go_threads_;
  const RuntimeKind* runtime_;
  std::optional<ThreadLocal> thread_context_;
  RuleTable rules_;
};

}  // namespace podprof::agent
