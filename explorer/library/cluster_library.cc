#include "explorer/library/cluster_library.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/reasons/request.h"
#include "explorer/query/footprint.h"
#include "explorer/query/time_range.h"

namespace podprof::library {
namespace {

using namespace std::chrono_literals;
using Data = std::shared_ptr<const query::Dataset>;

constexpr auto kLongestWait = 1s;
// Ten minutes of twenty nodes, with room for the edges. A larger cache raises it in proportion.
constexpr size_t kDetailedWindows = 300;
constexpr size_t kUsualCacheBytes = 256 * kMebibyte;
// A stored byte takes up to so many in memory.
constexpr size_t kExpansion = 16;

}  // namespace

// Of the cache, listings get a fifth, and datasets and rollups two fifths each. Plans and partial sums may
// add a sixteenth each.
ClusterLibrary::ClusterLibrary(std::shared_ptr<kube::Client> client, StoreOpener open,
                               std::string install_namespace, size_t cache_bytes)
    : detail_limits_{kDetailedWindows * cache_bytes / kUsualCacheBytes,
                     static_cast<int64_t>(cache_bytes / kExpansion)},
      catalog_(std::move(client), std::move(open), std::move(install_namespace), cache_bytes / 5),
      plans_(cache_bytes / 16),
      datasets_(cache_bytes / 5 * 2),
      sums_(cache_bytes / 16, datasets_.capacity()),
      reader_(cache_bytes / 5 * 2, datasets_) {}

Result<std::shared_ptr<const Plan>> ClusterLibrary::make_plan(const Sources& sources, const Wanted& wanted,
                                                              Clock::time_point deadline) {
  const auto fits = [&](const Found& found, const std::string& service) {
    if (!detail_limits_.admit(found.windows)) return false;
    Plan trial{.found = found, .service = service, .detailed = true};
    divide(trial, 0);
    return !too_detailed_.find(trial.pieces.front().key);
  };
  const bool can_use_sums = std::ranges::none_of(wanted.where, is_fleeting);
  auto plan = std::make_shared<Plan>(Plan{.service = sources.service});
  if (sources.service.empty()) {
    PODPROF_ASSIGN(std::optional<Found> all, catalog_.few_windows(sources));
    plan->whole = all && fits(*all, sources.service);
    if (plan->whole) plan->found = *std::move(all);
  }
  if (!plan->whole) {
    PODPROF_ASSIGN(plan->range, catalog_.range_of(sources, wanted.from, wanted.to));
    PODPROF_ASSIGN(plan->found, catalog_.windows(sources, plan->range, deadline,
                                                 can_use_sums ? Hours::kSummed : Hours::kListed));
  }
  if (needs_every_window(plan->found, detail_limits_)) {
    PODPROF_ASSIGN(plan->found, catalog_.windows(sources, plan->range, deadline));
  }
  if (plan->found.windows.empty()) return nothing_stored(sources, plan->range);
  plan->detailed = fits(plan->found, sources.service);
  if (!plan->detailed) std::ranges::copy_if(wanted.where, std::back_inserter(plan->before), is_fleeting);
  if (!plan->detailed && can_use_sums) PODPROF_TRY(catalog_.add_sums(plan->found));
  divide(*plan, query::now_nanos());
  return plan;
}

Result<Data> ClusterLibrary::assemble(const Reader::State& state, const Wanted& wanted) {
  std::vector<ReadyPiece> pieces = state.ready;
  std::erase_if(pieces, [](const ReadyPiece& piece) { return !piece.rollup->has_types(); });
  if (std::ranges::none_of(pieces, [](const ReadyPiece& piece) { return piece.rollup->has_time(); })) {
    if (!state.complete()) return Data();
    return Error{reason::kNoResults, "no window in that time can be read", "choose another time range"};
  }
  const std::string source = absl::StrJoin(wanted.sources, ", ");
  const std::string key = fmt::format("{} {}\n{}", static_cast<int>(wanted.shape), source, state.id);
  Cache<query::Dataset>& cache = state.complete() ? datasets_ : drafts_;
  if (Data known = cache.find(key)) return known;
  // One at a time bounds the memory, and lets those who wait for the same one share it.
  // ThreadSanitizer does not see a lock that is awaited by the steady clock.
  const std::unique_lock lock(assembling_, std::chrono::system_clock::now() + (state.complete() ? 20s : 1s));
  if (!lock)
    return state.complete()
               ? Error{reason::kBusy, "too many long ranges are being summed", "try again in a moment"}
               : Result<Data>(Data());
  if (Data known = cache.find(key)) return known;
  PODPROF_ASSIGN(query::Dataset built, sums_.add_up(std::move(pieces), wanted.shape, source));
  const auto data = std::make_shared<query::Dataset>(std::move(built));
  if (state.complete()) drafts_.clear();
  return cache.put(key, data, bytes_of(*data));
}

Result<Loaded> ClusterLibrary::load(const Wanted& wanted, const Permit& permit) {
  // The caller's rights are checked here, before any cache is looked at.
  PODPROF_ASSIGN(const Sources sources, catalog_.resolve(wanted.ns, wanted.sources, permit));
  const Clock::time_point deadline = Clock::now() + kLongestWait;
  std::string key = fmt::format("{}:{} {:?} {:?}", sources.id.size(), sources.id, wanted.from, wanted.to);
  for (const std::string& condition : wanted.where)
    key += is_fleeting(condition) ? fmt::format(" {:?}", condition) : "";
  std::shared_ptr<const Plan> plan = plans_.find(key);
  if (!plan) {
    const Result<std::shared_ptr<const Plan>> made = make_plan(sources, wanted, deadline);
    if (!made && made.error().reason == reason::kStillListing) return Loaded{.progress = Progress{}};
    PODPROF_ASSIGN(plan, made);
  }
  const Result<Reader::State> state = reader_.read(plan, deadline);
  // A plan stays while it is being read, or the new windows of a live session could keep it from ever
  // finishing.
  const bool unfinished = state && !state->complete();
  if (unfinished) plans_.put(key, plan, plan->found.windows.size() * kBytesPerWindow, 5s);
  if (!unfinished) plans_.erase(key);
  if (!state && state.error().reason == reason::kTooDetailed) {
    too_detailed_.put(plan->pieces.front().key, std::make_shared<bool>(true), 1);
    return Loaded{.progress = Progress{}};
  }
  if (!state) return state.error();

  Loaded loaded{.data = state->detail, .where = wanted.where, .rolled_up = !plan->detailed};
  loaded.warnings = sources.warnings;
  loaded.revision = fmt::format("{:x}", std::hash<std::string>()(sources.id));
  if (unfinished) loaded.progress = state->progress;
  PODPROF_ASSIGN(loaded.live, catalog_.is_live(sources, plan->found));
  for (const Sources::Entry& entry : sources.entries)
    loaded.whole_node |= entry.session.spec.target.whole_node && sources.service.empty();
  if (loaded.rolled_up) {
    std::erase_if(loaded.where, is_fleeting);
    PODPROF_ASSIGN(loaded.data, assemble(*state, wanted));
  } else if (plan->whole && loaded.data) {
    PODPROF_ASSIGN(loaded.time, query::parse_time_range(wanted.from, wanted.to,
                                                        {loaded.data->start_nanos(), loaded.data->end_nanos(),
                                                         query::now_nanos()}));
  } else {
    loaded.time = plan->range;
  }
  return loaded;
}

}  // namespace podprof::library
