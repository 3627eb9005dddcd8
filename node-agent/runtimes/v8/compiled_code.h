#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>

#include <map>

#include "node-agent/runtimes/v8/functions.h"

namespace podprof::agent::v8 {

// Machine code that V8 has compiled onto its heap.
struct Code {
  enum class Kind : uint8_t { kBaseline, kMaglev, kTurboFan, kRegExp, kOther };
  Tagged object = 0;
  Kind kind = Kind::kOther;
  uint64_t start = 0;
  uint64_t size = 0;
};

struct Call {
  std::shared_ptr<const Function> function;
  int32_t offset = -1;  // in its script
};
// Innermost first.
using Calls = absl::InlinedVector<Call, 4>;

// Finds the code at an address, and the source that it stands for.
class CompiledCode {
 public:
  CompiledCode(Heap& heap, Functions& functions) : heap_(heap), functions_(functions) {}

  std::optional<Code> find(uint64_t address);
  // Looks again for code where there was none.
  void refresh() {
    not_found_.clear();
    pages_searched_ = 0;
  }

  // The function that JavaScript code was compiled for, or 0. Baseline code does not say, so `guess` helps.
  Tagged owner_of(const Code& code, Tagged guess);
  // `address` is of any byte of an instruction. Empty if the owner cannot be read.
  Calls calls_at(const Code& code, Tagged owner, uint64_t address, bool is_call);

 private:
  std::optional<Code> read(uint64_t start);
  std::optional<Code> search(uint64_t address);
  int32_t baseline_position(const Code& code, Tagged bytecode, uint64_t offset);
  Calls calls_in_maglev(const Code& code, Tagged data, Calls by_positions, uint64_t offset, bool is_call);
  Calls calls_by_positions(Tagged data, Bytes table, uint64_t offset);
  Calls calls_by_exit(Tagged data, uint32_t exit);
  std::optional<uint32_t> nearest_exit(const Code& code, Tagged data, uint64_t offset, bool is_call);
  std::optional<uint32_t> exit_at(Tagged data, uint64_t offset);

  Heap& heap_;
  Functions& functions_;
  std::map<uint64_t, uint64_t> starts_;  // by end
  absl::flat_hash_set<uint64_t> not_found_;
  size_t pages_searched_ = 0;
};

}  // namespace podprof::agent::v8
