#include "explorer/query/tasks.h"

namespace podprof::query {

std::string_view kind_of_task(const Dataset& data, std::optional<profile::FrameType> runtime) {
  for (const Frame& frame : data.frames) {
    if (frame.type != runtime.value_or(frame.type)) continue;
    if (frame.type == profile::FrameType::kGo) return "a goroutine";
    if (frame.type == profile::FrameType::kJava &&
        data.text(frame.name).starts_with("java.lang.VirtualThread."))
      return "a virtual thread";
    if (frame.type == profile::FrameType::kPython &&
        data.text(frame.file).find("/asyncio/") != std::string_view::npos)
      return "an asyncio task";
  }
  if (runtime && runtime != profile::FrameType::kJava) return "";
  // JDK 21's idle carriers look like any pool's threads, but it keeps this one for them.
  return data.symbols.strings.find("VirtualThread-unparker") ? "a virtual thread" : "";
}

}  // namespace podprof::query
