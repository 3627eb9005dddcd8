#include "explorer/query/suggest.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace podprof::query {
namespace {

constexpr size_t kMostListed = 24;

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

const std::string* nearest(std::string_view name, const std::vector<std::string>& known) {
  const std::string wanted = absl::AsciiStrToLower(std::string(name));
  const std::string* best = nullptr;
  const size_t too_far = std::min<size_t>(4, (wanted.size() / 3) + 2);
  size_t best_distance = too_far + 1;
  for (const std::string& candidate : known) {
    const std::string lower = absl::AsciiStrToLower(candidate);
    // "pod" for "k8s.pod.name" is a fair guess, but a worse one than any misspelling.
    size_t distance = wanted.size() > 2 && lower.find(wanted) != std::string::npos ? too_far : SIZE_MAX;
    if (lower.size() < wanted.size() + too_far && wanted.size() < lower.size() + too_far) {
      if (const size_t edits = edit_distance(wanted, lower); edits < too_far) distance = edits;
    }
    if (distance < best_distance) {
      best_distance = distance;
      best = &candidate;
    }
  }
  return best;
}

}  // namespace

Error unknown_name(std::string_view what, std::string_view name, const std::vector<std::string>& known) {
  Error error = bad_input(fmt::format("unknown {} \"{}\"", what, name));
  if (const std::string* guess = nearest(name, known)) {
    error.remedy = fmt::format("did you mean \"{}\"?", *guess);
  } else if (!known.empty() && known.size() <= kMostListed) {
    error.remedy = "choose from " + absl::StrJoin(known, ", ");
  }
  return error;
}

}  // namespace podprof::query
