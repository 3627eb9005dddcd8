#pragma once

#include "common/api/session.h"

namespace podprof::api {

// RunRecord: the operator's account of what one run has stored. It lasts as long as the results do, so they
// are expired and budgeted even after their session is gone, and no session needs a finalizer.
struct RunRecordSpec {
  RunRef session;
  std::vector<StoreRef> stores;
  Duration retention{};
  bool retain = false;
  Time oldest_time;           // no result was stored before it
  Time close_time;            // when the last of its NodeCaptures ended
  int64_t retired_bytes = 0;  // put in ConfigMaps by NodeCaptures that no longer exist
  std::string last_retired;   // the UID of the capture counted last, so that none is counted twice
  int64_t freed_bytes = 0;    // of all that went into ConfigMaps, what has been deleted

  [[nodiscard]] bool closed() const { return close_time != kube::kNoTime; }
  bool operator==(const RunRecordSpec&) const = default;
};

struct RunRecord {
  kube::ObjectMeta meta;
  RunRecordSpec spec;

  static RunRecord from_json(const kube::Json& object);
};

kube::Json to_json(const RunRecord& record);
kube::Json to_json(const RunRecordSpec& spec);

}  // namespace podprof::api
