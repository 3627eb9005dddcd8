#include "common/profile/keep_label.h"

#include <algorithm>

namespace podprof::profile {

void keep_label(Profile& profile, std::string_view key, std::string_view value) {
  std::vector<bool> kept;
  kept.reserve(profile.label_sets.size());
  for (const LabelSet& labels : profile.label_sets) {
    kept.push_back(std::ranges::any_of(labels, [&](const Label& label) {
      return profile.strings[label.key] == key && profile.strings[label.text] == value;
    }));
  }
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    if (kept[profile.samples[i].labels]) continue;
    std::ranges::fill(profile.values_of(i), 0);
    profile.samples[i].frame_count = 0;
  }
  std::erase_if(profile.timeline,
                [&](const Event& event) { return !kept[profile.samples[event.sample].labels]; });
}

}  // namespace podprof::profile
