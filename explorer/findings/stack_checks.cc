#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "common/profile/profile_type.h"
#include "explorer/findings/checks.h"
#include "explorer/formats/text.h"

namespace podprof::findings {
namespace {

using query::Dataset;
using query::Frame;
using query::StringId;
using query::Weight;

// A cause shows in the few functions that lead to it, so the many small ones need not be matched.
constexpr int64_t kSmallestOneIn = 500;
// Below this many waiting threads for each pod, a wait is of no concern.
constexpr double kFewestWaiting = 0.1;

using Function = std::pair<StringId, StringId>;  // name and file

std::vector<Function> large_functions(const Sums& sums) {
  const Dataset& data = sums.selection.data();
  std::vector<int64_t> by_frame(data.frames.size());
  for (const auto& [stack, weight] : sums.stacks) {
    // A recursion counts again and again, which lets in more, but must not overflow.
    for (const uint32_t frame : data.stack(stack))
      by_frame[frame] += std::min(weight.value, sums.total.value - by_frame[frame]);
  }
  absl::flat_hash_map<Function, int64_t> totals;
  for (size_t frame = 0; frame < by_frame.size(); ++frame) {
    if (by_frame[frame] == 0) continue;
    int64_t& total = totals[{data.frames[frame].name, data.frames[frame].file}];
    total += std::min(by_frame[frame], sums.total.value - total);
  }
  std::vector<Function> large;
  for (const auto& [function, total] : totals) {
    if (total >= sums.total.value / kSmallestOneIn) large.push_back(function);
  }
  return large;
}

// The stacks that a rule matches, each counted at its outermost match.
struct Matches {
  Weight weight;
  std::map<size_t, int64_t> by_case;
  std::map<StringId, int64_t> by_entry;
  std::map<StringId, int64_t> by_caller;  // the user's own
};

Matches match(const Subject& subject, const Sums& sums, const StackRule& rule,
              std::span<const Function> large) {
  const Dataset& data = subject.data();
  absl::flat_hash_map<Function, size_t> cases;
  for (const Function& function : large) {
    const auto found = std::ranges::find_if(rule.cases, [&](const StackRule::Case& each) {
      return (!each.file || RE2::PartialMatch(data.text(function.second), *each.file)) &&
             RE2::PartialMatch(data.text(function.first), *each.function);
    });
    if (found != rule.cases.end()) cases[function] = found - rule.cases.begin();
  }
  Matches matches;
  if (cases.empty()) return matches;
  std::vector<uint8_t> is_match;
  is_match.reserve(data.frames.size());
  for (const Frame& frame : data.frames) is_match.push_back(cases.contains({frame.name, frame.file}) ? 1 : 0);
  for (const auto& [stack, weight] : sums.stacks) {
    const std::span<const uint32_t> frames = data.stack(stack);
    const auto found = std::ranges::find_if(frames, [&](uint32_t frame) { return is_match[frame] != 0; });
    if (found == frames.end()) continue;
    const Frame& entry = data.frames[*found];
    matches.weight += weight;
    matches.by_case[cases.at({entry.name, entry.file})] += weight.value;
    matches.by_entry[entry.name] += weight.value;
    if (const Frame* own = subject.own_frame({frames.begin(), found}))
      matches.by_caller[own->name] += weight.value;
  }
  return matches;
}

template <typename Key>
std::pair<Key, int64_t> largest(const std::map<Key, int64_t>& values) {
  return *std::ranges::max_element(values, {}, [](const auto& entry) { return entry.second; });
}

// Its share, if that is beyond doubt above the rule's least.
std::optional<double> sampled_share(const Sums& sums, const Weight& part, double least) {
  const double share = ratio(part.value, sums.total.value);
  if (part.count < kFewestSamples || sums.rate(sums.total.value).value_or(kIdleCores) < kIdleCores)
    return std::nullopt;
  const double error = std::sqrt(share * (1 - share) / static_cast<double>(sums.total.count));
  return share - 2 * error >= least ? std::optional(share) : std::nullopt;
}

// Idle threads would make any wait look small, so a wait is set against the time that threads ran.
std::optional<double> waiting_share(Subject& subject, const Sums& sums, const Weight& part, double least) {
  const std::optional<double> waiting = sums.rate(part.value);
  if (waiting.value_or(kFewestWaiting) < kFewestWaiting) return std::nullopt;
  const Sums* cpu = subject.sums("cpu");
  const std::optional<double> running = cpu != nullptr ? cpu->rate(cpu->total.value) : std::nullopt;
  const double share =
      waiting && running ? *waiting / (*waiting + *running) : ratio(part.value, sums.total.value);
  return share >= least ? std::optional(share) : std::nullopt;
}

// The collector's threads have no frame of the user's, but those who allocate do.
void blame_allocations(Subject& subject, Finding& finding) {
  const Sums* allocated = subject.sums("alloc");
  const auto functions = allocated != nullptr ? subject.own_functions(*allocated, 1)
                                              : std::vector<std::pair<std::string, int64_t>>();
  if (functions.empty()) {
    if (const auto runtime = subject.runtime();
        runtime == profile::FrameType::kGo || runtime == profile::FrameType::kJava)
      finding.remedy += ". To see who allocates, run " + subject.capture_command("cpu,alloc");
    return;
  }
  finding.function = functions[0].first;
  finding.evidence += fmt::format("; {} allocates {} of the bytes", finding.function,
                                  percent(ratio(functions[0].second, allocated->total.value)));
}

// Whoever ends a wait for a lock has just let go of it.
void blame_holder(Subject& subject, const std::string& entry, Finding& finding) {
  const Sums* wakers = subject.sums("wakers");
  if (wakers == nullptr) {
    finding.remedy += ". To see who holds it, run " + subject.capture_command("cpu,off-cpu,wakers");
    return;
  }
  const Dataset& data = subject.data();
  const auto name_of_frame = [&](uint32_t frame) { return data.text(data.frames[frame].name); };
  std::map<StringId, int64_t> by_holder;
  int64_t total = 0;
  for (const auto& [stack, weight] : wakers->stacks) {
    const std::span<const uint32_t> frames = data.stack(stack);
    const auto mark = std::ranges::find(frames, profile::kWokenByFrame, name_of_frame);
    if (std::ranges::find(frames.begin(), mark, entry, name_of_frame) == mark) continue;
    total += weight.value;
    if (const Frame* own = subject.own_frame({mark, frames.end()})) by_holder[own->name] += weight.value;
  }
  if (by_holder.empty()) return;
  const auto [holder, value] = largest(by_holder);
  finding.evidence +=
      fmt::format("; {} of the waiting ends as {} lets go", percent(ratio(value, total)), data.text(holder));
}

std::optional<Finding> judge(Subject& subject, const Sums& sums, const StackRule& rule,
                             const Matches& matches) {
  const bool is_wait = rule.type == "off-cpu" || rule.type == "task-waits";
  const std::optional<double> share = is_wait ? waiting_share(subject, sums, matches.weight, rule.min_share)
                                              : sampled_share(sums, matches.weight, rule.min_share);
  if (!share || matches.by_entry.empty()) return std::nullopt;
  const Dataset& data = subject.data();
  const std::string entry(data.text(largest(matches.by_entry).first));
  const std::string& unit = sums.selection.unit();
  Finding finding{
      .id = rule.id,
      .share = *share,
      .title = absl::StrReplaceAll(rule.title, {{"{share}", percent(*share)}}),
      .evidence = fmt::format("{} of {} {}, {} {}", formats::format_value(matches.weight.value, unit),
                              formats::format_value(sums.total.value, unit), rule.type,
                              matches.by_entry.size() == 1 ? "in" : "above all in", entry),
      .remedy = rule.cases[largest(matches.by_case).first].remedy,
      .view = {.command = "callers", .type = sums.selection.column().type, .function = entry}};
  if (const std::optional<double> threads = sums.rate(matches.weight.value); threads && is_wait)
    finding.evidence += fmt::format("; {:.1f} {} of a pod wait there on average", *threads,
                                    rule.type == "off-cpu" ? "threads" : "tasks");
  if (!matches.by_caller.empty()) {
    const auto [caller, value] = largest(matches.by_caller);
    finding.function = data.text(caller);
    finding.evidence +=
        fmt::format("; {} of it is under {}", percent(ratio(value, matches.weight.value)), finding.function);
  }
  if (rule.id == "lock-contention" && rule.type == "off-cpu") blame_holder(subject, entry, finding);
  if (rule.id == "gc-pressure") blame_allocations(subject, finding);
  return finding;
}

}  // namespace

void check_stacks(Subject& subject, std::span<const StackRule> rules, Findings& found) {
  std::map<std::string, std::vector<Function>> large_by_type;
  for (const StackRule& rule : rules) {
    const Sums* sums = subject.sums(rule.type);
    if (sums == nullptr || sums->total.value <= 0) continue;
    const auto [large, is_new] = large_by_type.try_emplace(rule.type);
    if (is_new) large->second = large_functions(*sums);
    if (std::optional<Finding> finding =
            judge(subject, *sums, rule, match(subject, *sums, rule, large->second)))
      found.push_back(*std::move(finding));
  }
}

}  // namespace podprof::findings
