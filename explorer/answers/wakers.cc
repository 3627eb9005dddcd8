#include "explorer/answers/wakers.h"

#include <algorithm>
#include <map>

#include <nlohmann/json.hpp>

#include "explorer/query/wakers.h"

namespace podprof::answers {

Result<Json> wakers(const Reading& reading, Fields& request) {
  const std::string name = request.text("name");
  const size_t limit = request.count("limit", 20, 1, 200);
  PODPROF_TRY(request.check());
  const std::optional<uint32_t> column = reading.selection.data().find_column("wakers");
  if (!column) return bad_input("the profile does not say who ended its waits", "capture the type wakers");
  const query::Selection selection = reading.selection.in_column(*column);
  const std::vector<query::WakerRow> rows = waker_table(selection, name);
  Json reply = header(selection);
  Json& list = reply["wakers"] = Json::array();
  for (const query::WakerRow& row : std::span(rows).first(std::min(limit, rows.size()))) {
    list.push_back({{"wokenBy", row.woken_by},
                    {"total", row.weight.value},
                    {"futex", row.futex},
                    {"pod", row.pod},
                    {"process", row.process},
                    {"threadName", row.thread_name},
                    {"threadId", row.thread_id},
                    {"where", conditions_of(row)}});
  }
  return reply;
}

Json describe_wakes(const query::Dataset& data, const query::Groups& groups,
                    std::span<const query::Lane> lanes, const query::TimeRange& view, int64_t pixel) {
  constexpr size_t kMostDrawn = 200;
  constexpr int64_t kFewestPixels = 4;
  Json list = Json::array();
  if (std::ranges::count(groups.keys, "thread.id") == 0) return list;
  std::map<std::vector<std::string>, size_t> places;
  for (size_t place = 0; place < lanes.size(); ++place) places[groups.values[lanes[place].group]] = place;
  std::vector<std::tuple<int64_t, int64_t, size_t, size_t>> wakes;  // length, time, waker and waiter
  visit_wakes(data, groups.keys, view, [&](const query::Wake& wake) {
    if (wake.waited_nanos / kFewestPixels < pixel) return;
    const auto waker = places.find(*wake.waker);
    const auto waiter = places.find(*wake.waiter);
    if (waker != places.end() && waiter != places.end() && waker != waiter)
      wakes.emplace_back(wake.waited_nanos, wake.time_nanos, waker->second, waiter->second);
  });
  std::ranges::sort(wakes, std::greater());
  for (const auto& [length, time, waker, waiter] : std::span(wakes).first(std::min(wakes.size(), kMostDrawn)))
    list.push_back({{"time", milliseconds(time - view.from)}, {"from", waker}, {"to", waiter}});
  return list;
}

}  // namespace podprof::answers
