#include "node-agent/runtimes/v8/frame_namer.h"

#include "common/base/clock.h"
#include "node-agent/runtimes/v8/processor.h"

namespace podprof::agent::v8 {
namespace {

constexpr size_t kMaxSites = 1 << 16;
// A function may be compiled anew to the same address, though that is rare.
constexpr uint64_t kSiteLifeNanos = kMinute;

}  // namespace

FrameNamer::FrameNamer(Memory& memory, const Layout& layout, ManagedFrames& frame_table,
                       std::shared_ptr<const FileRoot> root)
    : frame_table_(frame_table),
      heap_(memory, layout),
      functions_(heap_, frame_table, std::move(root)),
      code_(heap_, functions_) {}

void FrameNamer::begin(uint64_t time) {
  // What was read after a sample is as good for it as anything newer, so a batch of samples shares its reads.
  if (time < read_since_) return;
  read_since_ = monotonic_nanos();
  heap_.refresh();
  functions_.trim();
  code_.refresh();
  if (read_since_ - remembered_since_ < kSiteLifeNanos) return;
  remembered_since_ = read_since_;
  frame_ids_.clear();
}

template <typename Name>
std::optional<uint64_t> FrameNamer::remember(const Site& site, const Name& name) {
  if (const auto known = frame_ids_.find(site); known != frame_ids_.end()) return known->second;
  const std::optional<Named> named = name();
  if (!named) return std::nullopt;
  if (frame_ids_.size() >= kMaxSites) frame_ids_.clear();
  // A wrong guess says nothing of what is at the place later.
  if (named->owner == std::get<2>(site)) frame_ids_[site] = named->frame_id;
  return named->frame_id;
}

bool FrameNamer::contradicts(const Identity& identity, Tagged owner) {
  if (!identity.is_certain) return false;
  const std::shared_ptr<const Function> function =
      owner == identity.shared ? functions_.find(owner) : nullptr;
  return !function || function->stamp != identity.stamp;
}

bool FrameNamer::is_builtin(const Identity& identity) {
  const std::shared_ptr<const Function> function = functions_.find(identity);
  return function && !function->script;
}

std::optional<uint64_t> FrameNamer::name_interpreted(const Identity& identity, Tagged bytecode,
                                                     int64_t offset) {
  return remember({bytecode, offset, identity.shared, identity.stamp}, [&]() -> std::optional<Named> {
    const Tagged owner = functions_.owner_of(bytecode, identity.shared);
    const std::shared_ptr<const Function> function = functions_.find(owner);
    if (!function || contradicts(identity, owner)) return std::nullopt;
    return Named{frame_table_.id_of(function->line_at(functions_.position_in(bytecode, offset))), owner};
  });
}

std::optional<uint64_t> FrameNamer::name_call(const Identity& identity, uint64_t return_address) {
  return remember({return_address, 0, identity.shared, identity.stamp}, [&]() -> std::optional<Named> {
    const std::optional<Code> code = code_.find(return_address - 1);
    return code ? name_compiled(identity, *code, return_address - 1, true) : std::nullopt;
  });
}

// Unlike a return address, any byte of new code could be taken for one of the old.
std::optional<uint64_t> FrameNamer::name_instruction(const Identity& identity, const Code& code,
                                                     uint64_t address) {
  return remember({address, code.object + code.size, identity.shared, identity.stamp},
                  [&] { return name_compiled(identity, code, address, false); });
}

std::optional<FrameNamer::Named> FrameNamer::name_compiled(const Identity& identity, const Code& code,
                                                           uint64_t address, bool is_call) {
  const Tagged owner = code_.owner_of(code, identity.shared);
  if (contradicts(identity, owner)) return std::nullopt;
  // New code at an old return address is most unlikely to have a call there too.
  if (is_call && !ends_with_call(heap_.bytes(address + 1 - kLongestCall, kLongestCall))) return std::nullopt;
  const Calls calls = code_.calls_at(code, owner, address, is_call);
  if (calls.empty()) return std::nullopt;
  SourceLines lines;
  for (const Call& call : calls) lines.push_back(call.function->line_at(call.offset));
  return Named{frame_table_.id_of(lines), owner};
}

uint64_t FrameNamer::name_function(const Identity& identity) {
  const std::shared_ptr<const Function> function = identity.is_certain ? functions_.find(identity) : nullptr;
  return function && function->script ? frame_table_.id_of(function->line_at(-1)) : ManagedFrames::kUnnamed;
}

uint64_t FrameNamer::name_regexp() { return frame_table_.id_of({.function = "(regular expression)"}); }

}  // namespace podprof::agent::v8
