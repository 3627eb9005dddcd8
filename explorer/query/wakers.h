#pragma once

#include <functional>
#include <string>
#include <vector>

#include "explorer/query/selection.h"

namespace podprof::query {

// The waits in one function that one thread ended from one function.
struct WakerRow {
  std::string waits_in;  // each is the nearest function in the user's own code
  std::string woken_by;  // or a cause, such as "[timer]"
  // These are empty for a cause, and the last for a wait that is on no futex.
  std::string pod, container, pid, process, thread_id, thread_name, futex;
  Weight weight;
};

// Largest first. The selection must be of `wakers`. With a `function`, only the waits under it count.
std::vector<WakerRow> waker_table(const Selection& selection, std::string_view function = {});

// The end of a wait, by another thread.
struct Wake {
  int64_t time_nanos = 0;
  int64_t waited_nanos = 0;
  // For each of the keys that were asked for, the value that the thread's own samples have.
  const std::vector<std::string>* waiter = nullptr;
  const std::vector<std::string>* waker = nullptr;
};

// Is shown each wake within the range, in no order. The values are valid during the call.
void visit_wakes(const Dataset& data, const std::vector<std::string>& keys, const TimeRange& range,
                 const std::function<void(const Wake&)>& visit);

// The conditions that choose the waker's own samples. Empty for a cause.
std::vector<std::string> conditions_of(const WakerRow& row);

}  // namespace podprof::query
