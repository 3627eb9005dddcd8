#pragma once

#include "node-agent/kernel/process_reports.h"
#include "node-agent/memory/allowance.h"
#include "node-agent/unwind/rule_cache.h"

namespace podprof::agent {

// What all captures of an agent share. It is made in main, and outlives them. Each member is thread-safe.
struct NodeResources {
  memory::Allowance memory;
  ProcessReports process_reports;
  std::shared_ptr<RulesByFile> unwind_rules = std::make_shared<RulesByFile>();
};

}  // namespace podprof::agent
