#include "node-agent/symbols/file_code.h"

#include <fmt/core.h>

namespace podprof::agent {

void SavedNames::add_source(const std::shared_ptr<CodeSource>& source) {
  const std::lock_guard lock(mutex_);
  sources_.push_back(source);
}

bool SavedNames::remove_source(const std::shared_ptr<CodeSource>& source) {
  const std::lock_guard lock(mutex_);
  std::erase_if(sources_, [&](const auto& each) { return each.expired() || each.lock() == source; });
  if (!sources_.empty()) return true;
  std::erase_if(leaving_, std::mem_fn(&std::weak_ptr<CodeSource>::expired));
  leaving_.push_back(source);
  return false;
}

std::shared_ptr<CodeSource> SavedNames::live_source() {
  const std::lock_guard lock(mutex_);
  for (const auto* list : {&sources_, &leaving_}) {
    for (const std::weak_ptr<CodeSource>& each : *list) {
      if (std::shared_ptr<CodeSource> source = each.lock()) return source;
    }
  }
  return nullptr;
}

void SavedNames::save(CodeSource& source, std::span<const uint64_t> addresses) {
  auto address = addresses.begin();
  source.name(addresses, [&](FrameName name) {
    const std::lock_guard lock(mutex_);
    for (SourceLine& line : name.lines) {
      line.function = strings_[strings_.intern(line.function)];
      line.file = strings_[strings_.intern(line.file)];
    }
    names_[*address++] = std::move(name);
  });
}

void SavedNames::name(std::span<const uint64_t> addresses, const Sink& sink) {
  if (const std::shared_ptr<CodeSource> source = live_source()) {
    source->name(addresses, sink);
    return;
  }
  const std::lock_guard lock(mutex_);
  const std::string file = description_.path.substr(description_.path.rfind('/') + 1);
  for (const uint64_t address : addresses) {
    if (const auto saved = names_.find(address); saved != names_.end()) {
      sink(saved->second);
      continue;
    }
    const std::string place = file.starts_with('[') ? file : fmt::format("{}+{:#x}", file, address);
    sink({.address = file.starts_with('[') ? 0 : address, .named = false, .lines = {{.function = place}}});
  }
}

}  // namespace podprof::agent
