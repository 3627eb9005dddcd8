#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <tuple>

#include "node-agent/runtimes/go/go_runtime.h"
#include "node-agent/spans/thread_context.h"
#include "node-agent/symbols/code_source.h"
#include "node-agent/symbols/debug_files.h"
#include "node-agent/unwind/rule_table.h"

namespace podprof::agent {

struct RuntimeKind;

// An executable or library. One thread may unwind through it while another names its addresses.
class Binary final : public CodeSource {
 public:
  // `image` is the file's contents, or memory that outlives the binary.
  Binary(MappedFile file, Bytes image, std::string path, DebugSearch search);

  [[nodiscard]] const ElfFile& elf() const { return elf_; }
  [[nodiscard]] const std::optional<GoTable>& go() const { return go_; }
  [[nodiscard]] const std::optional<GoThreads>& go_threads() const { return go_threads_; }
  [[nodiscard]] const RuntimeKind* runtime() const { return runtime_; }
  [[nodiscard]] const std::optional<ThreadContextSymbol>& thread_context() const { return thread_context_; }
  RuleTable& rules() { return rules_; }

  [[nodiscard]] Description describe() const override { return description_; }
  void name(std::span<const uint64_t> addresses, const Sink& sink) override;

 private:
  MappedFile file_;
  DebugSearch search_;
  ElfFile elf_;
  Description description_;
  size_t fingerprint_;
  FrameTable frames_;
  std::optional<GoTable> go_;
  std::optional<GoThreads> go_threads_;
  const RuntimeKind* runtime_;
  std::optional<ThreadContextSymbol> thread_context_;
  RuleTable rules_;
};

// Lets processes share binaries, and keeps those of ended processes for a while, as the same programs tend to
// run again. Each capture has its own, so one tenant's debug files never name another's frames.
class BinaryCache {
 public:
  explicit BinaryCache(bool use_debuginfod) : use_debuginfod_(use_debuginfod) {}

  std::shared_ptr<Binary> open(const FoundFile& file, const std::string& path,
                               const std::shared_ptr<const FileRoot>& root);
  // Stands for a file that could not be opened.
  std::shared_ptr<Binary> missing(const std::string& path);
  // The kernel gives every 64-bit process the same one.
  std::shared_ptr<Binary> vdso();
  // Drops what nothing else holds.
  void trim();
  // The same, and the unwind rules of the others.
  void drop_caches();

 private:
  // Device, inode, size and change time. A build ID can be forged.
  using Key = std::tuple<uint64_t, uint64_t, int64_t, int64_t, int64_t>;

  bool use_debuginfod_;
  absl::flat_hash_map<Key, std::shared_ptr<Binary>> files_;
  absl::flat_hash_map<std::string, std::shared_ptr<Binary>> missing_;
  std::shared_ptr<Binary> vdso_;
  size_t trim_at_ = 0;
};

}  // namespace podprof::agent
