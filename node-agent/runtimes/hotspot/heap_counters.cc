#include "node-agent/runtimes/hotspot/heap_counters.h"

#include <algorithm>
#include <utility>

namespace podprof::agent::hotspot {
namespace {

constexpr uint64_t kMaxRegionBytes = 256 << 10;
constexpr uint64_t kFirstEntryAt = 24;
constexpr int64_t kMaxValue = int64_t{1} << 56;  // so that sums cannot overflow

// The format is that of the files in /tmp/hsperfdata_*.
struct Entry {
  uint32_t bytes, name_at, vector_length;
  char type, flags, unit, variability;
  uint32_t value_at;
};

// JDK 7's third generation holds classes.
bool is_of_heap(std::string_view name) {
  return name.starts_with("sun.gc.generation.0.") || name.starts_with("sun.gc.generation.1.");
}

}  // namespace

std::optional<HeapSigns> parse_heap_counters(Bytes region) {
  HeapSigns signs;
  int64_t pause_ticks = 0;
  int64_t ticks_a_second = 0;
  const auto add = [](int64_t& sum, int64_t value) { sum = std::min(sum + value, kMaxValue); };
  for (uint64_t at = read_at<uint32_t>(region, kFirstEntryAt); at < region.size();) {
    const auto entry = read_at<Entry>(region, at);
    if (entry.bytes < sizeof(Entry)) break;
    const Bytes bytes = slice(region, std::exchange(at, at + entry.bytes), entry.bytes);
    if (entry.type != 'J') continue;
    const std::string_view name = string_at(bytes, entry.name_at);
    const int64_t value = std::clamp<int64_t>(read_at<int64_t>(bytes, entry.value_at), 0, kMaxValue);
    if (is_of_heap(name) && name.ends_with(".used")) add(signs.used_bytes, value);
    if (is_of_heap(name) && name.ends_with(".capacity") && name.find(".space.") == Bytes::npos)
      add(signs.capacity_bytes, value);
    if (name.starts_with("sun.gc.collector.") && name.ends_with(".invocations"))
      add(signs.collections, value);
    if (name.starts_with("sun.gc.collector.") && name.ends_with(".time")) add(pause_ticks, value);
    if (name == "sun.os.hrt.frequency") ticks_a_second = value;
  }
  if (signs.capacity_bytes == 0 || ticks_a_second == 0) return std::nullopt;
  signs.pause_nanos = static_cast<int64_t>(std::min(
      static_cast<double>(pause_ticks) * 1e9 / static_cast<double>(ticks_a_second), double{kMaxValue}));
  return signs;
}

std::optional<HeapSigns> HeapCounters::read() {
  const uint64_t start = memory_.read_word(layout_.counters.start).value_or(0);
  if (start == 0) return std::nullopt;
  const uint64_t size =
      std::min(memory_.read_word(layout_.counters.top).value_or(start) - start, kMaxRegionBytes);
  std::optional<HeapSigns> signs = parse_heap_counters(memory_.read_bytes(start, size));
  if (!signs) return std::nullopt;
  const HeapSigns before = std::exchange(last_, signs).value_or(*signs);
  signs->collections = std::max<int64_t>(signs->collections - before.collections, 0);
  signs->pause_nanos = std::max<int64_t>(signs->pause_nanos - before.pause_nanos, 0);
  if (layout_.is_shenandoah) signs->pause_nanos = -1;  // it counts its concurrent work too
  return signs;
}

}  // namespace podprof::agent::hotspot
