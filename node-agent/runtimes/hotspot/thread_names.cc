#include "node-agent/runtimes/hotspot/thread_names.h"

#include <algorithm>
#include <bit>

#include "node-agent/runtimes/hotspot/methods.h"
#include "node-agent/runtimes/text.h"

namespace podprof::agent::hotspot {
namespace {

constexpr uint64_t kRereadNanos = 2'000'000'000;  // threads can be renamed
constexpr size_t kMaxThreads = 16384;
constexpr uint64_t kMaxNameUnits = 128;

}  // namespace

std::string_view ThreadNames::find(uint32_t tid, uint64_t java_thread, uint64_t time) {
  if (layout_.objects.thread_class == 0 || (java_thread == 0 && !threads_.contains(tid))) return {};
  if (threads_.size() > kMaxThreads) threads_.clear();
  Named& thread = threads_[tid];
  const bool is_another =
      java_thread != 0 && java_thread != thread.java_thread && is_thread(java_thread, tid);
  if (is_another) thread = {.java_thread = java_thread};
  if (thread.java_thread != 0 && (thread.name.empty() || time > thread.read_at + kRereadNanos)) {
    // The last name known stands for an ended thread's last samples, but not for the next owner of its id.
    const bool is_alive = is_thread(thread.java_thread, tid);
    if (!is_alive && java_thread != thread.java_thread && !has_ended(memory_, layout_)) thread = {};
    if (std::string name = is_alive ? read_name(thread.java_thread) : ""; !name.empty())
      thread.name = std::move(name);
    thread.read_at = time;
  }
  return thread.name;
}

bool ThreadNames::is_thread(uint64_t java_thread, uint32_t tid) {
  return memory_.read<uint32_t>(word(java_thread + layout_.thread.os_thread) + layout_.thread.os_id) == tid;
}

std::string ThreadNames::read_name(uint64_t java_thread) {
  if (offsets_.thread_name == 0) {
    const uint64_t string_class = word(layout_.objects.string_class);
    offsets_ = {offset_of(word(layout_.objects.thread_class), "name"), offset_of(string_class, "value"),
                offset_of(string_class, "coder")};
  }
  const auto string = [&] {
    const uint64_t field = java_thread + layout_.thread.object;
    return reference_at(wide_reference_at(layout_.jdk >= 17 ? word(field) : field) + offsets_.thread_name);
  };
  // While the heap is compacted, references point to places that still hold other objects.
  const auto is_collecting = [&] { return memory_.read<uint8_t>(layout_.objects.is_collecting) != 0; };
  if (is_collecting()) return {};
  const uint64_t before = string();
  const std::string name = read_string(before);
  return is_name(name) && string() == before && !is_collecting() ? name : std::string();
}

std::string ThreadNames::read_string(uint64_t string) {
  if (class_of(string) != word(layout_.objects.string_class)) return {};
  const bool is_wide = layout_.jdk == 8 || memory_.read<uint8_t>(string + offsets_.string_coder) == 1;
  const uint64_t array = reference_at(string + offsets_.string_value);
  const std::string type = read_symbol(memory_, layout_, word(class_of(array) + layout_.klass.name));
  if (type != "[B" && type != "[C") return {};
  const uint64_t header_bytes = layout_.objects.compact_headers ? 8 : layout_.objects.classes.is_on ? 12 : 16;
  const uint64_t length = memory_.read<uint32_t>(array + header_bytes).value_or(0);
  uint64_t elements = header_bytes + sizeof(uint32_t);
  if (layout_.jdk < 25) elements += elements % kWordBytes;
  const uint64_t bytes = std::min(layout_.jdk == 8 ? 2 * length : length, kMaxNameUnits * (is_wide ? 2 : 1));
  return to_utf8(memory_.read_bytes(array + elements, bytes), is_wide ? 2 : 1);
}

// 0 if there is no such field.
uint64_t ThreadNames::offset_of(uint64_t klass, std::string_view field) {
  constexpr uint32_t kMaxListBytes = 4096;
  const uint64_t list = word(klass + layout_.klass.fields);
  const bool is_stream = layout_.jdk >= 21;
  const uint32_t size = memory_.read<uint32_t>(list).value_or(0) * (is_stream ? 1 : 2);
  const std::string bytes = memory_.read_bytes(list + sizeof(uint32_t), std::min(size, kMaxListBytes));
  const uint64_t pool = word(klass + layout_.klass.pool);
  for (const Field& each : is_stream ? read_field_stream(bytes) : read_field_array(bytes)) {
    if (read_pool_symbol(memory_, layout_, pool, each.name_index) == field) return each.offset;
  }
  return 0;
}

uint64_t ThreadNames::expand(const Layout::Compression& compression, uint64_t narrow) {
  return word(compression.base) + (narrow << (memory_.read<uint32_t>(compression.shift).value_or(0) % 32));
}

// Generational ZGC keeps colours in the low bits. One of bits 12 to 15 is set, and the address is above it.
uint64_t ThreadNames::wide_reference_at(uint64_t address) {
  constexpr int kFirstRemapBit = 12;
  const uint64_t reference = word(address);
  if (!layout_.objects.coloured_references) return reference;
  return reference >> (kFirstRemapBit + 1 + std::countr_zero((reference >> kFirstRemapBit) | 8));
}

uint64_t ThreadNames::reference_at(uint64_t address) {
  const Layout::Compression& references = layout_.objects.references;
  return references.is_on ? expand(references, memory_.read<uint32_t>(address).value_or(0))
                          : wide_reference_at(address);
}

uint64_t ThreadNames::class_of(uint64_t object) {
  constexpr int kCompactClassShift = 42;
  const Layout::Compression& classes = layout_.objects.classes;
  if (layout_.objects.compact_headers) return expand(classes, word(object) >> kCompactClassShift);
  const uint64_t klass = word(object + kWordBytes);
  return classes.is_on ? expand(classes, static_cast<uint32_t>(klass)) : klass;
}

}  // namespace podprof::agent::hotspot
