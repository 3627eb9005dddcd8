#include "node-agent/symbols/demangle.h"

#include <absl/strings/ascii.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <stdexcept>

namespace podprof::agent {
namespace {

// Back references let a short symbol stand for a name of any length.
constexpr size_t kMaxNameBytes = 16384;

void append(const char* text, size_t size, void* opaque) {
  std::string& name = *static_cast<std::string*>(opaque);
  if (name.size() + size > kMaxNameBytes) throw std::length_error("name");
  name.append(text, size);
}

// In Rust's newer scheme, "FG" or "DG" and a number in base 62 bind that many lifetimes. libiberty counts
// through them even where it prints nothing, which may take years. The same letters can be part of a name, so
// this spoils each number of two digits or more: a symbol that still parses had them only in names.
bool binds_too_many_lifetimes(const std::string& symbol) {
  std::string spoilt = symbol;
  for (size_t at = 0; at + 3 < symbol.size(); ++at) {
    if ((symbol[at] == 'F' || symbol[at] == 'D') && symbol[at + 1] == 'G' &&
        absl::ascii_isalnum(symbol[at + 2]) && absl::ascii_isalnum(symbol[at + 3]))
      spoilt[at + 1] = 'H';  // no type begins with it
  }
  std::string name;
  return spoilt != symbol && rust_demangle_callback(spoilt.c_str(), DMGL_NO_OPTS, append, &name) == 0;
}

std::string demangle_with(std::string_view symbol, int options) {
  std::string mangled(symbol);
  if (!symbol.starts_with("_Z") && !symbol.starts_with("_R")) return mangled;
  // The demanglers would drop it, and a stub would pass for the function that it leads to.
  constexpr std::string_view kStub = "@plt";
  if (symbol.ends_with(kStub)) return demangle(symbol.substr(0, symbol.find('@'))).append(kStub);
  try {
    if (symbol.starts_with("_R") && binds_too_many_lifetimes(mangled)) return mangled;
    // Rust first: its older scheme is valid C++ mangling too.
    for (const auto demangler : {rust_demangle_callback, cplus_demangle_v3_callback}) {
      std::string name;
      if (demangler(mangled.c_str(), options, append, &name) != 0) return name;
    }
  } catch (const std::length_error&) {
    return mangled;
  }
  return mangled;
}

}  // namespace

std::string demangle(std::string_view symbol) { return demangle_with(symbol, DMGL_NO_OPTS); }

std::string demangle_with_parameters(std::string_view symbol) {
  return demangle_with(symbol, DMGL_PARAMS | DMGL_RET_DROP);
}

}  // namespace podprof::agent
