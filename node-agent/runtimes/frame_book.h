#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <vector>

#include "common/profile/string_table.h"
#include "node-agent/symbols/code_source.h"

namespace podprof::agent {

// The frames of one process's managed code. Their names live in memory that changes, so they are written
// down as they are first met, each on a numbered page. One thread writes while another names.
class FrameBook final : public CodeSource {
 public:
  // Stands for a frame whose name could not be read.
  static constexpr uint64_t kUnnamed = 0;

  FrameBook(std::string_view runtime, profile::FrameType type);
  ~FrameBook() override;

  // The page for a frame and the calls inlined in it, innermost first. The same lines get the same page.
  // Past the bounds on memory a new one is kUnnamed.
  uint64_t page_of(std::span<const SourceLine> lines);
  uint64_t page_of(const SourceLine& line) { return page_of({&line, 1}); }
  [[nodiscard]] bool is_full() const;

  [[nodiscard]] Description describe() const override { return {.path = label_}; }
  void name(std::span<const uint64_t> pages, const Sink& sink) override;

 private:
  // Function, file, line, column and start line, for each call.
  using Page = std::vector<uint32_t>;

  uint32_t keep(std::string_view text, bool may_add);

  const std::string label_;
  const profile::FrameType type_;
  mutable std::mutex mutex_;
  profile::StringTable strings_;
  absl::flat_hash_map<Page, uint64_t> numbers_;
  std::vector<Page> pages_;
  size_t bytes_ = 0;
  bool was_refused_ = false;  // its runtime may remember that a frame had no name
};

}  // namespace podprof::agent
