#pragma once

#include <string>

#include "bpf/records.h"

namespace podprof::agent {

// In lower-case hex. Either may be empty.
struct Span {
  std::string trace_id;
  std::string span_id;

  bool operator==(const Span&) const = default;
};

// What is not a valid id is left out.
Span span_of(const span_ids& ids);

}  // namespace podprof::agent
