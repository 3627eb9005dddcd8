#pragma once

#include <stop_token>
#include <string>

#include "common/kube/client.h"

namespace podprof::kube {

// The name and version of an object in JSON form.
ObjectMeta identity_of(const Json& object);

// Receives what a reflector sees, on the reflector's thread.
class Mirror {
 public:
  virtual ~Mirror() = default;
  // A list is under way. It may be abandoned and begun again.
  virtual void begin_list() = 0;
  virtual void listed(const Json& object) = 0;
  // The list is complete: whatever it did not hold is gone.
  virtual void end_list(const std::string& version) = 0;
  virtual void watched(WatchEvent event, const Json& object) = 0;
};

struct ReflectorTiming {
  // HTTP/1.1 has no ping, so a dead connection shows only as a watch that fails to end. Short ones bound
  // that.
  Duration watch = std::chrono::seconds(30);
  Duration first_retry = std::chrono::milliseconds(200);
  Duration longest_retry = std::chrono::seconds(8);
};

// Lists, then watches, until `stop`. Survives every failure, and lists again only when it must.
void reflect(Client& client, const Selection& selection, Mirror& mirror, const std::stop_token& stop,
             const ReflectorTiming& timing = {});

}  // namespace podprof::kube
