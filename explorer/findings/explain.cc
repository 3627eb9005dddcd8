#include "explorer/findings/explain.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "explorer/findings/checks.h"
#include "explorer/query/grouping.h"
#include "explorer/query/tasks.h"

namespace podprof::findings {
namespace {

constexpr const char* kService = "service.name";
constexpr size_t kMostServices = 20;
constexpr size_t kMostFindings = 10;
constexpr size_t kHottestNamed = 3;
// A pod that uses fewer cores than this mostly waits.
constexpr double kBusyCores = 0.3;

// The largest first.
std::vector<std::string> services_of(const Sums& sums) {
  const query::Groups groups(sums.selection.data(), {kService});
  std::vector<std::pair<int64_t, std::string>> totals;
  totals.reserve(groups.values.size());
  for (const std::vector<std::string>& values : groups.values) totals.emplace_back(0, values[0]);
  std::vector<bool> is_kept(totals.size());
  for (uint32_t context = 0; context < groups.of_context.size(); ++context) {
    if (sums.selection.keeps_context(context)) is_kept[groups.of_context[context]] = true;
  }
  sums.selection.for_each_sample([&](const query::Row& row, const query::Weight& weight) {
    totals[groups.of_context[row.context]].first -= weight.value;
  });
  std::vector<std::pair<int64_t, std::string>> kept;
  for (size_t i = 0; i < totals.size(); ++i) {
    if (is_kept[i]) kept.push_back(totals[i]);
  }
  std::ranges::sort(kept);
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(kMostServices, kept.size()); ++i) names.push_back(kept[i].second);
  return names;
}

Findings check(Subject& subject, std::span<const StackRule> rules) {
  Findings found;
  check_limits(subject, found);
  check_leaks(subject, found);
  check_stacks(subject, rules, found);
  check_replicas(subject, found);
  return found;
}

bool has_tasks(Subject& subject) { return !kind_of_task(subject.data(), subject.runtime()).empty(); }

std::string what_to_capture(Subject& subject, const Sums& main) {
  const Sums* cpu = subject.sums("cpu");
  const bool is_busy = cpu != nullptr && cpu->rate(cpu->total.value).value_or(kBusyCores) >= kBusyCores;
  if (cpu == nullptr) return "to see where the time goes, run " + subject.capture_command("cpu,off-cpu");
  if (!is_busy && has_tasks(subject) && subject.sums("task-waits") == nullptr)
    return "it uses little CPU, so if it is slow, see what it waits for with " +
           subject.capture_command("cpu,task-waits");
  if (!is_busy && subject.sums("off-cpu") == nullptr && subject.sums("task-waits") == nullptr)
    return "it uses little CPU, so if it is slow, see what it waits for with " +
           subject.capture_command("cpu,off-cpu");
  if (main.total.count < kFewestSamples) return "capture for longer, or while the trouble is there";
  return "if its memory grows, run " + subject.capture_command("heap,growth");
}

Finding nothing_stands_out(Subject& subject, const Sums& main) {
  const bool is_enough = main.total.count >= kFewestSamples;
  Finding finding{.id = is_enough ? "nothing-stands-out" : "too-few-samples",
                  .severity = Severity::kInfo,
                  .title = is_enough ? "nothing stands out" : "there are too few samples to tell much",
                  .evidence = fmt::format("{} samples of {}", main.total.count, main.selection.column().type),
                  .remedy = what_to_capture(subject, main),
                  .view = {.type = main.selection.column().type}};
  std::vector<std::string> hottest;
  for (const auto& [name, value] : subject.own_functions(main, kHottestNamed)) {
    if (hottest.empty())
      std::tie(finding.function, finding.share) = std::pair(name, ratio(value, main.total.value));
    hottest.push_back(fmt::format("{} ({})", name, percent(ratio(value, main.total.value))));
  }
  if (!hottest.empty()) finding.evidence += "; the most is in " + absl::StrJoin(hottest, ", ");
  return finding;
}

// A busy node slows whatever runs, so a cause within the program goes before it.
auto weight_of(const Finding& finding) {
  return std::tuple(finding.severity, finding.id != "cpu-starved", finding.share);
}

}  // namespace

Result<Findings> explain(const query::Dataset& data, const query::Query& query,
                         std::span<const StackRule> rules, const query::Dataset* baseline) {
  PODPROF_TRY(query::Selection::of(data, query));
  Subject all(data, query);
  const Sums* main = all.main_sums();
  if (main == nullptr) return bad_input("the profile has no type to explain");
  const std::vector<std::string> services = services_of(*main);
  Findings found = services.size() <= 1 ? check(all, rules) : Findings();
  for (size_t i = 0; services.size() > 1 && i < services.size(); ++i) {
    const std::string condition = query::equals_condition(kService, services[i]);
    query::Query narrowed = query;
    PODPROF_ASSIGN(narrowed.filters.where.emplace_back(), query::parse_condition(condition));
    Subject service(data, std::move(narrowed));
    for (Finding& finding : check(service, rules)) {
      if (!services[i].empty()) finding.title = fmt::format("{}: {}", services[i], finding.title);
      finding.view.where.push_back(condition);
      found.push_back(std::move(finding));
    }
  }
  if (baseline != nullptr) PODPROF_TRY(check_changes(*baseline, data, query, found));
  std::ranges::stable_sort(found, std::greater(), weight_of);
  found.resize(std::min(found.size(), kMostFindings));
  if (found.empty()) found.push_back(nothing_stands_out(all, *main));
  return found;
}

}  // namespace podprof::findings
