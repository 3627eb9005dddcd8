#include "explorer/query/dataset.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace podprof::query {
namespace {

// Smaller faults than this move no share by a visible amount.
constexpr double kNoticeableShare = 0.02;

size_t count_missing_parts(const Dataset& data) {
  // Nodes may share a window's start, so each part should be seen as often as the commonest one.
  std::map<std::tuple<std::string, int64_t, int64_t, uint32_t>, std::map<uint32_t, size_t>> results;
  for (const Window& window : data.windows) {
    if (const auto& origin = window.origin; origin && origin->parts > 1)
      ++results[{origin->session_uid, origin->run, window.start_nanos, origin->parts}][origin->part];
  }
  size_t missing = 0;
  for (const auto& [result, parts] : results) {
    size_t commonest = 0;
    size_t seen = 0;
    for (const auto& [part, count] : parts) {
      commonest = std::max(commonest, count);
      seen += count;
    }
    missing += std::max(commonest * std::get<uint32_t>(result), seen) - seen;
  }
  return missing;
}

double shortfall(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : 1 - (static_cast<double>(part) / static_cast<double>(whole));
}

}  // namespace

std::optional<uint32_t> Dataset::find_column(std::string_view type) const {
  const auto found = std::ranges::find(columns, type, &Column::type);
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

std::string Dataset::attribute(uint32_t context, std::string_view key) const {
  const Context& where = contexts[context];
  for (const profile::Label& label : symbols.label_sets[where.labels]) {
    if (text(label.key) != key) continue;
    const bool numeric = label.number != 0 || label.unit != 0;
    return label.text == 0 && numeric ? std::to_string(label.number) : std::string(text(label.text));
  }
  if (key == kCpuAttribute) return std::string(text(where.cpu));
  if (key == kSourceAttribute) return std::string(text(where.source));
  return {};
}

std::vector<std::string> Dataset::attribute_keys() const {
  std::vector<bool> is_key(symbols.strings.size());
  for (const profile::LabelSet& labels : symbols.label_sets) {
    for (const profile::Label& label : labels) is_key[label.key] = true;
  }
  std::set<std::string_view> keys{kSourceAttribute};
  if (!moments.empty()) keys.insert(kCpuAttribute);
  for (StringId id = 1; id < is_key.size(); ++id) {
    if (is_key[id]) keys.insert(text(id));
  }
  return {keys.begin(), keys.end()};
}

int64_t Dataset::start_nanos() const {
  int64_t start = 0;
  for (const Window& window : windows) {
    if (window.start_nanos != 0 && (start == 0 || window.start_nanos < start)) start = window.start_nanos;
  }
  return start;
}

int64_t Dataset::end_nanos() const {
  int64_t end = 0;
  for (const Window& window : windows) {
    if (window.start_nanos != 0) end = std::max(end, window.end_nanos);
  }
  return end;
}

std::string_view name_of(FrameClass frame_class) {
  if (frame_class == FrameClass::kOwn) return "own";
  return frame_class == FrameClass::kLibrary ? "library" : "kernel";
}

std::string_view name_of(profile::FrameType type) {
  switch (type) {
    case profile::FrameType::kNative:
      return "native";
    case profile::FrameType::kKernel:
      return "kernel";
    case profile::FrameType::kGo:
      return "go";
    case profile::FrameType::kJit:
      return "jit";
    case profile::FrameType::kJava:
      return "java";
    case profile::FrameType::kPython:
      return "python";
    case profile::FrameType::kJavaScript:
      return "javascript";
    case profile::FrameType::kUnknown:
      break;
  }
  return "unknown";
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::vector<Warning> quality_warnings(const Dataset& data) {
  std::vector<Warning> warnings;
  if (const size_t missing = count_missing_parts(data); missing > 0)
    warnings.push_back(
        {fmt::format("parts missing from a split result: {}", missing), "read all its parts together"});
  if (!data.quality) return warnings;
  const profile::Quality& quality = *data.quality;
  if (const double cut = shortfall(quality.complete_stacks, quality.samples); cut > kNoticeableShare) {
    warnings.push_back({fmt::format("{:.0f}% of stacks do not reach their root, and stand under {}",
                                    100 * cut, profile::kTruncatedFrame),
                        "keep unwind tables or frame pointers in the code of their outermost frames"});
  }
  if (const double bare = shortfall(quality.named_frames, quality.frames); bare > kNoticeableShare) {
    warnings.push_back(
        {fmt::format("{:.0f}% of frames have no name and are shown as file+offset", 100 * bare),
         "keep symbols or debug files in the image"});
  }
  for (const auto& [cause, count] : quality.lost) {
    if (count > 0)
      warnings.push_back({fmt::format("{} samples were lost ({})", count, cause),
                          "lower the frequency, narrow the target, or give the agent a CPU request"});
  }
  // A notice says what to do after its first colon.
  for (const auto& [reason, notice] : quality.notices) {
    const size_t colon = notice.find(": ");
    warnings.push_back({notice.substr(0, colon), colon == std::string::npos ? "" : notice.substr(colon + 2)});
  }
  return warnings;
}

}  // namespace podprof::query
