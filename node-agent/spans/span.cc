#include "node-agent/spans/span.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <span>

namespace podprof::agent {
namespace {

std::string id_of(std::span<const char> room, uint32_t form) {
  std::string id = form == SPAN_BYTES ? absl::BytesToHexString({room.data(), room.size() / 2})
                                      : absl::AsciiStrToLower({room.data(), room.size()});
  const bool is_valid = id.find_first_not_of("0123456789abcdef") == std::string::npos &&
                        id.find_first_not_of('0') != std::string::npos;
  return is_valid ? id : std::string();
}

}  // namespace

Span span_of(const span_ids& ids) {
  return ids.form == SPAN_NONE ? Span() : Span{id_of(ids.trace, ids.form), id_of(ids.span, ids.form)};
}

}  // namespace podprof::agent
