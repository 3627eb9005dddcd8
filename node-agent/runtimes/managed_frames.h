#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <vector>

#include "common/profile/string_table.h"
#include "node-agent/memory/allowance.h"
#include "node-agent/symbols/code_source.h"

namespace podprof::agent {

// The table of one process's managed frames. Their names live in memory that changes, so they are written
// down as they are first met, each under an id. One thread writes while another names.
class ManagedFrames final : public CodeSource {
 public:
  // Stands for a frame whose name could not be read.
  static constexpr uint64_t kUnnamed = 0;

  ManagedFrames(std::string_view runtime, profile::FrameType type, memory::Allowance& allowance);
  ~ManagedFrames() override;

  // The id of a frame and the calls inlined in it, innermost first. The same lines get the same id.
  // Past the bounds on memory a new one is kUnnamed.
  uint64_t id_of(std::span<const SourceLine> lines);
  uint64_t id_of(const SourceLine& line) { return id_of({&line, 1}); }
  [[nodiscard]] bool is_full() const;
  // Counts what a reader keeps beside the table, for as long as the table lives. False if there is no room.
  bool reserve(size_t bytes);

  [[nodiscard]] Description describe() const override { return {.path = label_}; }
  void name(std::span<const uint64_t> ids, const Sink& sink) override;

 private:
  // Function, file, line, column and start line, for each call.
  using Fields = std::vector<uint32_t>;

  [[nodiscard]] bool has_room() const;
  uint32_t keep(std::string_view text, bool may_add);

  const std::string label_;
  const profile::FrameType type_;
  memory::Allowance& allowance_;
  size_t reserved_bytes_ = 0;
  mutable std::mutex mutex_;
  profile::StringTable strings_;
  absl::flat_hash_map<Fields, uint64_t> ids_;
  std::vector<Fields> frames_;
  size_t bytes_ = 0;
  bool was_refused_ = false;  // its runtime may remember that a frame had no name
};

}  // namespace podprof::agent
