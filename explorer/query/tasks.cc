#include "explorer/query/tasks.h"

namespace podprof::query {

std::string_view kind_of_task(const Dataset& data) {
  for (const Frame& frame : data.frames) {
    if (frame.type == profile::FrameType::kGo) return "a goroutine";
    if (frame.type == profile::FrameType::kJava &&
        data.text(frame.name).starts_with("java.lang.VirtualThread."))
      return "a virtual thread";
    if (frame.type == profile::FrameType::kPython &&
        data.text(frame.file).find("/asyncio/") != std::string_view::npos)
      return "an asyncio task";
  }
  // JDK 21's idle carriers look like any pool's threads, but it keeps this one for them.
  return data.symbols.strings.find("VirtualThread-unparker") ? "a virtual thread" : "";
}

}  // namespace podprof::query
