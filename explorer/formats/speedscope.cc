#include <fmt/core.h>

#include <algorithm>

#include "common/base/version.h"
#include "explorer/formats/export.h"
#include "explorer/formats/text.h"

namespace podprof::formats {
namespace {

void add_item(std::string& list, std::string_view item) {
  if (!list.empty()) list += ',';
  list += item;
}

std::string frames_of(const query::Paths& paths) {
  std::string frames;
  for (const query::Symbol& symbol : paths.symbols) {
    const std::string file = symbol.file.empty() ? "" : ",\"file\":" + json_string(symbol.file);
    add_item(frames, fmt::format(R"({{"name":{}{}}})", json_string(symbol.name), file));
  }
  return frames;
}

struct GroupProfile {
  std::string name;
  std::string samples;
  std::string weights;
  int64_t total = 0;
};

}  // namespace

std::string write_speedscope(const query::Paths& paths, std::string_view title) {
  std::vector<GroupProfile> groups(paths.groups.values.size());
  for (const query::Path& path : paths.paths) {
    if (path.weight.value < 0) continue;  // speedscope refuses a file that has one
    GroupProfile& group = groups[path.group];
    if (group.name.empty())
      group.name = paths.groups.keys.empty() ? paths.type : paths.groups.name(path.group);
    std::string stack;
    for (const uint32_t symbol : paths.steps_of(path)) add_item(stack, std::to_string(symbol));
    add_item(group.samples, "[" + stack + "]");
    add_item(group.weights, std::to_string(path.weight.value));
    group.total += path.weight.value;
  }
  std::ranges::stable_sort(groups, std::greater(), &GroupProfile::total);
  const bool known_unit = paths.unit == "bytes" || paths.unit.ends_with("seconds");
  std::string profiles;
  for (const GroupProfile& group : groups) {
    if (group.total == 0) continue;
    add_item(profiles, fmt::format(R"({{"type":"sampled","name":{},"unit":{},"startValue":0,"endValue":{},)"
                                   R"("samples":[{}],"weights":[{}]}})",
                                   json_string(group.name), json_string(known_unit ? paths.unit : "none"),
                                   group.total, group.samples, group.weights));
  }
  return fmt::format(R"({{"$schema":"https://www.speedscope.app/file-format-schema.json",)"
                     R"("exporter":"podprof@{}","name":{},"shared":{{"frames":[{}]}},"profiles":[{}]}})"
                     "\n",
                     version(), json_string(printable(title)), frames_of(paths), profiles);
}

}  // namespace podprof::formats
