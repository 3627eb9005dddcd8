#pragma once

#include <string>
#include <string_view>

#include "common/kube/meta.h"

namespace podprof::api {

inline constexpr std::string_view kApiVersion = "podprof.dev/v1alpha1";
inline constexpr kube::Resource kProfileSessions{kApiVersion, "ProfileSession", "profilesessions"};
inline constexpr kube::Resource kProfileSchedules{kApiVersion, "ProfileSchedule", "profileschedules"};
inline constexpr kube::Resource kNodeCaptures{kApiVersion, "NodeCapture", "nodecaptures"};
inline constexpr kube::Resource kRunRecords{kApiVersion, "RunRecord", "runrecords"};

inline constexpr const char* kSessionUidLabel = "podprof.dev/session-uid";
inline constexpr const char* kRunLabel = "podprof.dev/run";
inline constexpr const char* kNodeLabel = "podprof.dev/node";
// "true" on a pod or a namespace keeps it out of every profile.
inline constexpr const char* kOptOutAnnotation = "podprof.dev/opt-out";

// The store that needs no setting up.
inline constexpr const char* kConfigMapStore = "configmap";

// The value of kNodeLabel: the node's name if a label can hold it.
inline std::string node_label_value(const std::string& node) {
  return node.size() <= 63 ? node : kube::name_stem(node, 50) + "-" + kube::short_hash({node});
}

}  // namespace podprof::api
