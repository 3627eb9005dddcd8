#include "node-agent/runtimes/ruby/frame_names.h"

#include "node-agent/runtimes/ruby/internals.h"
#include "node-agent/runtimes/ruby/line_index.h"

namespace podprof::agent::ruby {
namespace {

constexpr size_t kMaxKeptBytes = 8 << 20;
constexpr size_t kEntryBytes = 32;
constexpr uint32_t kMaxCodeWords = 1 << 17;
constexpr uint8_t kDefinitionTypeMask = 0xf;
constexpr uint8_t kDefinedByBlock = 4;

// These are the same in every version, which scripts/ruby-layouts checks.
struct BodyStart {
  uint32_t type;
  uint32_t words;
  uint64_t instructions;
};
struct Places {
  uint64_t entries;
  uint64_t positions;
  uint32_t count;
  uint64_t index;
};
constexpr uint64_t kFirstLineInLocation = sizeof(ruby_location);

std::vector<uint64_t> symbol_tables_of(const RuntimeHost& host) {
  std::vector<uint64_t> tables = find_symbol_table_candidates(host.elf);
  for (uint64_t& table : tables) table += host.bias;
  return tables;
}

}  // namespace

FrameNames::FrameNames(const RuntimeHost& host, const Layout& layout)
    : memory_(host.memory),
      frame_table_(host.frame_table),
      layout_(layout),
      heap_(memory_, layout, symbol_tables_of(host)) {}

// As in the backtraces of Ruby 3.4: "Cart#total", "block in Cart.find", "<main>".
std::string FrameNames::name_of(const interpreted_frame& frame, const ruby_location& location,
                                const ruby_method& method) {
  const bool is_defined_by_block =
      frame.detail != 0 &&
      (memory_.read<uint8_t>(method.definition).value_or(0) & kDefinitionTypeMask) == kDefinedByBlock;
  if (frame.code == 0 || is_defined_by_block) {
    const std::string name = heap_.symbol(method.name);
    const bool is_within = frame.code != 0 && (frame.flags & FRAME_BLOCK_AS_METHOD) == 0;
    return name.empty() ? "" : (is_within ? "block in " : "") + heap_.method_prefix(method.owner) + name;
  }
  std::string label = heap_.text(location.label);
  const std::string base = heap_.text(location.base_label);
  const bool is_method = frame.detail != 0 && (base.size() <= 3 || !base.starts_with('<'));
  if (is_method && !base.empty() && label.ends_with(base))
    label.insert(label.size() - base.size(), heap_.method_prefix(method.owner));
  return label;
}

void FrameNames::read_lines(uint64_t body, Code& code) {
  const BodyStart start = memory_.read<BodyStart>(body).value_or(BodyStart{});
  const Places places = memory_.read<Places>(body + layout_.body_places).value_or(Places{});
  code.first_line = memory_.read<int32_t>(body + layout_.body_location + kFirstLineInLocation).value_or(0);
  if (layout_.version < 32) code.first_line >>= 1;  // a tagged integer
  if (start.words > kMaxCodeWords || places.count > start.words) return;
  code.start = start.instructions;
  code.words = start.words;
  code.places = memory_.read_bytes(places.entries, uint64_t{places.count} * layout_.place_bytes);
  if (places.count > 1) code.index = memory_.read_bytes(places.index, line_index_bytes(start.words));
}

std::optional<FrameNames::Code> FrameNames::read_code(const interpreted_frame& frame) {
  ruby_method method{};
  ruby_location location{};
  uint64_t body = 0;
  if (frame.detail != 0) {
    read_user(&memory_, &method, sizeof(method), frame.detail);
    if ((method.flags & RUBY_MEMO_MASK) != RUBY_MEMO_METHOD) return std::nullopt;
  }
  if (frame.code != 0) {
    if ((memory_.read_word(frame.code).value_or(0) & RUBY_MEMO_MASK) != RUBY_MEMO_ISEQ) return std::nullopt;
    body = memory_.read_word(frame.code + layout_.iseq_body).value_or(0);
    read_user(&memory_, &location, sizeof(location), body + layout_.body_location);
  }
  if (ruby_check(&location, &method) != frame.check) return std::nullopt;
  Code code{.name = name_of(frame, location, method)};
  if (code.name.empty()) return std::nullopt;
  if (frame.code != 0) {
    code.file = heap_.path(location.path);
    read_lines(body, code);
  }
  return code;
}

int32_t FrameNames::line_at(const Code& code, uint32_t position) const {
  if (position == 0) return code.first_line;
  // The pc is past the instruction that runs.
  const uint32_t entries = code.index.empty() ? 1 : entries_until(code.index, position - 1);
  const auto line = read_at<int32_t>(code.places, uint64_t{entries - 1} * layout_.place_bytes);
  return line > 0 ? line : code.first_line;
}

uint64_t FrameNames::id_of(const interpreted_frame& frame) {
  if (kept_bytes_ > kMaxKeptBytes) {
    codes_.clear();
    kept_bytes_ = 0;
  }
  const Key key(frame.code, frame.detail, frame.check, (frame.flags & FRAME_BLOCK_AS_METHOD) != 0);
  auto known = codes_.find(key);
  if (known == codes_.end()) {
    std::optional<Code> read = read_code(frame);
    if (!read) return ManagedFrames::kUnnamed;
    kept_bytes_ +=
        sizeof(Code) + read->name.size() + read->file.size() + read->places.size() + read->index.size();
    known = codes_.emplace(key, *std::move(read)).first;
  }
  Code& code = known->second;
  // YJIT leaves a new frame's pc as it found it, until something may need it.
  const uint32_t position = (frame.position - code.start) / kWordBytes;
  const auto [entry, is_new] = code.frame_ids.try_emplace(position <= code.words ? position : 0);
  if (is_new) {
    kept_bytes_ += kEntryBytes;
    entry->second = frame_table_.id_of({.function = code.name,
                                        .file = code.file,
                                        .line = line_at(code, entry->first),
                                        .start_line = code.first_line});
  }
  return entry->second;
}

}  // namespace podprof::agent::ruby
