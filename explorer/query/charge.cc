#include "explorer/query/charge.h"

#include <re2/re2.h>

#include <algorithm>

#include "common/profile/profile_type.h"
#include "explorer/query/preset.h"

namespace podprof::query {
namespace {

// These are plumbing even where a program has linked them in, and so count as its own.
constexpr const char* kPlumbingName =
    R"(^((__libc_|__GI_+|_rjem_|je_|tc_|mi_|__rust_|__rdl_|__rg_)\w+|(__)?(m|c|re|v|pv|r)alloc(x|array)?|)"
    R"((posix_)?memalign|aligned_alloc|operator new.*|runtime[./].*|internal/runtime/.*|)"
    R"(_*(futex|pthread_|lll_|sem_|clock_nanosleep|nanosleep|epoll_|syscall)\w*|\[.*\])$)";
constexpr const char* kPlumbingBinary =
    R"((^|/)(lib(c|pthread|jemalloc|tcmalloc\w*|mimalloc)[.-]|ld-)[^/]*so)";

// A wait or an allocation goes to its innermost frame of the highest rank.
enum class Rank : uint8_t { kKernel, kPlumbing, kLibrary, kOwn };

Rank rank_of(const Symbol& symbol) {
  static const RE2 plumbing_name(kPlumbingName);
  static const RE2 plumbing_binary(kPlumbingBinary);
  if (symbol.frame_class == FrameClass::kKernel) return Rank::kKernel;
  const std::string_view binary = symbol.binaries.empty() ? symbol.binary : symbol.binaries[0].binary;
  if (RE2::PartialMatch(symbol.name, plumbing_name) || RE2::PartialMatch(binary, plumbing_binary))
    return Rank::kPlumbing;
  return symbol.frame_class == FrameClass::kOwn ? Rank::kOwn : Rank::kLibrary;
}

// The frames that the built-in presets for waits drop stacks by.
std::vector<bool> idle_frames(const Dataset& data, std::string_view type) {
  static const auto presets = parse_presets(built_in_presets_yaml()).value_or(std::vector<Preset>());
  std::vector<bool> idle(data.frames.size());
  for (const Preset& preset : presets) {
    if (preset.type != type) continue;
    for (const FramePattern& pattern : preset.filters.drop_stack) {
      const std::vector<bool> matches = pattern.match_all(data);
      for (size_t frame = 0; frame < idle.size(); ++frame) idle[frame] = idle[frame] || matches[frame];
    }
  }
  return idle;
}

// False if there are none.
bool fold_idle_waits(const Dataset& data, Paths& paths) {
  const std::vector<bool> idle = idle_frames(data, paths.type == "task_wait" ? "task-waits" : "off-cpu");
  const auto row = static_cast<uint32_t>(paths.symbols.size());
  for (Path& path : paths.paths) {
    if (std::ranges::none_of(data.stack(path.stack), [&](uint32_t frame) { return idle[frame]; })) continue;
    if (paths.symbols.size() == row) paths.symbols.push_back({.name = std::string(kIdleWaits)});
    path.charged_to = row;
  }
  return paths.symbols.size() > row;
}

// Empty for a type whose leaves speak for themselves.
std::string_view what_is_charged(const Column& column) {
  if (column.type == "wakers") return "each wake-up";
  if (column.timing == Timing::kWaits || column.type == "task_wait") return "each wait";
  if (column.timing == Timing::kAllocations) return "each allocation";
  if (column.is_level()) return column.type == "goroutines" ? "each goroutine" : "each allocation";
  return column.type == "growth" ? "each page" : "";
}

}  // namespace

std::vector<uint8_t> ranks_of_frames(const Dataset& data) {
  std::vector<uint8_t> ranks;
  ranks.reserve(data.frames.size());
  for (const Frame& frame : data.frames) {
    const Symbol symbol{.name = std::string(data.text(frame.name)),
                        .binary = data.text(frame.binary),
                        .frame_class = frame.frame_class};
    ranks.push_back(static_cast<uint8_t>(rank_of(symbol)));
  }
  return ranks;
}

void charge_callers(const Selection& selection, Paths& paths) {
  const std::string_view charged = what_is_charged(selection.column());
  if (charged.empty()) return;
  std::vector<Rank> ranks;
  ranks.reserve(paths.symbols.size());
  for (const Symbol& symbol : paths.symbols) ranks.push_back(rank_of(symbol));
  for (Path& path : paths.paths) {
    Rank highest = Rank::kKernel;
    for (const uint32_t symbol : paths.steps_of(path)) {
      // A waker's stack begins anew.
      if (paths.symbols[symbol].name == profile::kWokenByFrame) highest = Rank::kKernel;
      if (ranks[symbol] < highest) continue;
      highest = ranks[symbol];
      path.charged_to = symbol;
    }
  }
  paths.charging = charged;
  paths.charging += " is the self of its nearest caller in your code";
  if ((paths.type == "off_cpu" || paths.type == "task_wait") && fold_idle_waits(selection.data(), paths))
    paths.charging += ", and those of idle runtimes and pools are one row";
}

}  // namespace podprof::query
