#include "node-agent/symbols/perf_map.h"

#include <charconv>
#include <map>
#include <vector>

namespace podprof::agent {
namespace {

constexpr size_t kMaxMapBytes = 256 << 20;
constexpr size_t kMaxNameBytes = 1024;

std::optional<uint64_t> take_hex(std::string_view& line) {
  if (line.starts_with("0x")) line.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(line.begin(), line.end(), value, 16);
  if (error != std::errc() || end == line.end() || *end != ' ') return std::nullopt;
  line.remove_prefix(end + 1 - line.begin());
  return value;
}

}  // namespace

void name_from_perf_map(Bytes text, std::span<const uint64_t> addresses, const CodeSource::Sink& sink) {
  struct Match {
    uint64_t start = 0;
    std::string_view name;
  };
  std::vector<Match> matches(addresses.size());
  std::map<uint64_t, size_t> unmatched;
  for (size_t i = 0; i < addresses.size(); ++i) unmatched.emplace_hint(unmatched.end(), addresses[i], i);
  // Backwards, so that each address is settled once. A last line with no end is still being written.
  for (size_t end = text.rfind('\n'); end != Bytes::npos && !unmatched.empty();) {
    text = text.substr(0, end);
    end = text.rfind('\n');
    std::string_view line = text.substr(end + 1);
    const std::optional<uint64_t> start = take_hex(line);
    const std::optional<uint64_t> size = start ? take_hex(line) : std::nullopt;
    if (!size) continue;
    for (auto entry = unmatched.lower_bound(*start);
         entry != unmatched.end() && entry->first - *start < *size; entry = unmatched.erase(entry)) {
      matches[entry->second] = {*start, line.substr(0, kMaxNameBytes)};
    }
  }
  for (size_t i = 0; i < addresses.size(); ++i) {
    const bool named = !matches[i].name.empty();
    sink({.type = profile::FrameType::kJit,
          .address = named ? addresses[i] - matches[i].start : 0,
          .named = named,
          .lines = {{.function = named ? matches[i].name : "[jit]"}}});
  }
}

GeneratedCode::GeneratedCode(std::shared_ptr<const FileRoot> root, pid_t inner_pid)
    : root_(std::move(root)), path_("/tmp/perf-" + std::to_string(inner_pid) + ".map") {
  look_for_map();
}

void GeneratedCode::look_for_map() {
  if (std::optional<FoundFile> found = root_ ? root_->find(path_) : std::nullopt) map_ = std::move(found);
}

void GeneratedCode::name(std::span<const uint64_t> addresses, const Sink& sink) {
  look_for_map();
  // Found again through the open file, for its present size.
  const std::optional<FoundFile> current = map_ ? FoundFile::from_handle(map_->open()) : std::nullopt;
  const MappedFile file = current ? MappedFile::map(*current) : MappedFile();
  name_from_perf_map(file.bytes().size() <= kMaxMapBytes ? file.bytes() : Bytes(), addresses, sink);
}

}  // namespace podprof::agent
