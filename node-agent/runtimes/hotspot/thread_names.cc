#include "node-agent/runtimes/hotspot/thread_names.h"

#include <algorithm>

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
  const uint64_t name_offset = objects_.offset_of(word(layout_.objects.thread_class), "name");
  const auto string = [&] {
    const uint64_t field = java_thread + layout_.thread.object;
    return objects_.reference_at(objects_.wide_reference_at(layout_.jdk >= 17 ? word(field) : field) +
                                 name_offset);
  };
  if (objects_.is_collecting()) return {};
  const uint64_t before = string();
  const std::string name = read_string(before);
  return is_name(name) && string() == before && !objects_.is_collecting() ? name : std::string();
}

std::string ThreadNames::read_string(uint64_t string) {
  const uint64_t klass = word(layout_.objects.string_class);
  if (objects_.class_of(string) != klass) return {};
  const bool is_wide =
      layout_.jdk == 8 || memory_.read<uint8_t>(string + objects_.offset_of(klass, "coder")) == 1;
  const uint64_t array = objects_.reference_at(string + objects_.offset_of(klass, "value"));
  const std::string type = objects_.name_of(objects_.class_of(array));
  if (type != "[B" && type != "[C") return {};
  const uint64_t length = objects_.length_of(array);
  const uint64_t bytes = std::min(layout_.jdk == 8 ? 2 * length : length, kMaxNameUnits * (is_wide ? 2 : 1));
  return to_utf8(memory_.read_bytes(objects_.first_element(array, 1), bytes), is_wide ? 2 : 1);
}

}  // namespace podprof::agent::hotspot
