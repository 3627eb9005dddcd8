#include "node-agent/unwind/rule.h"

#include <algorithm>

namespace podprof::agent {

void Rule::return_through(Register link) {
  auto* const saved = std::ranges::find(recoveries, link, &Recovery::target);
  if (saved != recoveries.end()) {
    saved->target = kPc;
  } else {
    recoveries.push_back({kPc, Recovery::From::kRegister, link});
  }
  recoveries.push_back({link, Recovery::From::kUndefined});
}

}  // namespace podprof::agent
