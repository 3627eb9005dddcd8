#include "common/kube/events.h"

#include <spdlog/spdlog.h>

#include "common/kube/json.h"

namespace podprof::kube {

void record_event(Client& client, const std::string& reporter, const Resource& resource,
                  const ObjectMeta& regarding, const Event& event) {
  const Time time = now();
  const std::string name =
      fmt::format("{}.{:x}", name_stem(regarding.name, 200), time.time_since_epoch().count());
  Json object = new_object(kEvents, {.ns = regarding.ns, .name = name});
  object["eventTime"] = format_micro_time(time);
  object["reportingController"] = "podprof.dev/operator";
  object["reportingInstance"] = clip(reporter, 128);
  object["action"] = "Reconcile";
  object["type"] = event.warning ? "Warning" : "Normal";
  object["reason"] = clip(event.reason, 128);
  object["note"] = clip(event.note, 1024);
  object["regarding"] = encode(StringMap{{"apiVersion", std::string(resource.api_version)},
                                         {"kind", std::string(resource.kind)},
                                         {"namespace", regarding.ns},
                                         {"name", regarding.name},
                                         {"uid", regarding.uid}});
  if (const auto created = client.create(kEvents, object); !created) {
    spdlog::warn("recording an event for {}: {}", regarding.key(), created.error().describe());
  }
}

}  // namespace podprof::kube
