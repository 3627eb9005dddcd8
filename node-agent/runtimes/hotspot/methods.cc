#include "node-agent/runtimes/hotspot/methods.h"

#include <algorithm>

#include "node-agent/runtimes/text.h"

namespace podprof::agent::hotspot {
namespace {

constexpr size_t kMaxCacheBytes = 16 << 20;
constexpr size_t kEntryOverheadBytes = 256;
constexpr uint64_t kMaxLineTableBytes = 64 << 10;
constexpr uint64_t kMaxNameBytes = 1024;

}  // namespace

std::string read_symbol(Memory& memory, const Layout& layout, uint64_t address) {
  // Most are short enough to come with their header in one read.
  constexpr uint64_t kUsualBytes = 128;
  std::string start = memory.read_bytes(address, kUsualBytes);
  if (start.empty()) start = memory.read_bytes(address, layout.symbol.text);
  const uint64_t length = std::min<uint64_t>(read_at<uint16_t>(start, layout.symbol.length), kMaxNameBytes);
  std::string text(slice(start, layout.symbol.text, length));
  if (text.size() < length) text = memory.read_bytes(address + layout.symbol.text, length);
  return is_name(text) ? from_modified_utf8(text) : std::string();
}

std::string read_pool_symbol(Memory& memory, const Layout& layout, uint64_t pool, uint32_t index) {
  const std::optional<uint64_t> symbol =
      index == 0 ? std::nullopt : memory.read_word(pool + layout.pool.bytes + index * kWordBytes);
  return symbol ? read_symbol(memory, layout, *symbol & ~uint64_t{1}) : std::string();
}

SourceLine Methods::Method::line_at(int32_t bci) const {
  return {.function = name, .file = owner->file, .line = lines.line_at(bci), .start_line = lines.line_at(0)};
}

void Methods::begin() {
  // The rest is room for one sample.
  if (bytes_ < kMaxCacheBytes / 8 * 7) return;
  methods_.clear();
  classes_.clear();
  bytes_ = 0;
}

std::shared_ptr<Methods::Method> Methods::find(uint64_t address, uint64_t time) {
  const auto found = methods_.find(address);
  std::shared_ptr<Method> method = found == methods_.end() ? nullptr : found->second;
  if (method && method->freshness.needs_check(time) && is_unchanged(address, *method, time))
    method->freshness.confirm();
  if (!method || method->freshness.needs_check(time)) {
    if (std::shared_ptr<Method> fresh = read(address, time)) {
      if (method) fresh->freshness.replace(method->freshness);
      methods_[address] = method = std::move(fresh);
    } else if (method) {
      method->freshness.lose(has_ended(memory_, layout_));
    }
  }
  return method && method->freshness.is_certain(time) && method->owner->freshness.is_certain(time) ? method
                                                                                                   : nullptr;
}

uint64_t Methods::id_of(Method& method, int32_t bci) {
  const auto [entry, is_new] = method.frame_ids.try_emplace(bci);
  if (is_new) {
    entry->second = frame_table_.id_of(method.line_at(bci));
    bytes_ += 2 * sizeof(*entry);
  }
  return entry->second;
}

bool Methods::is_unchanged(uint64_t address, const Method& method, uint64_t time) {
  // What comes before the constant pool is a fingerprint, which is worked out when first needed.
  const auto fixed_part = [&](Bytes header) { return from(header, layout_.body.pool); };
  return memory_.read_word(address + layout_.method.body) == method.body &&
         fixed_part(memory_.read_bytes(method.body, layout_.body.bytes)) == fixed_part(method.header) &&
         class_of(read_at<uint64_t>(method.header, layout_.body.pool), time) == method.owner;
}

std::shared_ptr<Methods::Method> Methods::read(uint64_t address, uint64_t time) {
  if (bytes_ > kMaxCacheBytes) return nullptr;
  auto method = std::make_shared<Method>();
  method->body = memory_.read_word(address + layout_.method.body).value_or(0);
  if (method->body == 0) return nullptr;
  method->header = memory_.read_bytes(method->body, layout_.body.bytes);
  const Bytes header = method->header;
  const auto pool = read_at<uint64_t>(header, layout_.body.pool);
  method->owner = pool == 0 ? nullptr : class_of(pool, time);
  if (!method->owner) return nullptr;
  const std::string name =
      read_pool_symbol(memory_, layout_, pool, read_at<uint16_t>(header, layout_.body.name_index));
  if (name.empty()) return nullptr;
  method->name = method->owner->name + "." + name;
  method->bytecode = method->body + layout_.body.bytes;
  method->bytecode_size = read_at<uint16_t>(header, layout_.body.code_size);
  if ((read_at<uint16_t>(header, layout_.body.flags) & layout_.body.has_lines) != 0) {
    const uint64_t start = method->bytecode + method->bytecode_size;
    const uint64_t end = method->body + read_at<uint32_t>(header, layout_.body.words) * kWordBytes;
    const std::string packed = memory_.read_bytes(start, std::min(end - start, kMaxLineTableBytes));
    method->lines = LineTable(packed, layout_.packing);
    bytes_ += packed.size() * kWordBytes;
  }
  bytes_ += kEntryOverheadBytes + method->name.size();
  return method;
}

// A class that is loaded in another's place may have the same addresses throughout, so its name is compared.
std::shared_ptr<Methods::Class> Methods::class_of(uint64_t pool, uint64_t time) {
  const auto found = classes_.find(pool);
  std::shared_ptr<Class> known = found == classes_.end() ? nullptr : found->second;
  if (known && !known->freshness.needs_check(time)) return known;

  const uint64_t holder = memory_.read_word(pool + layout_.pool.holder).value_or(0);
  if (holder == 0) return nullptr;
  std::string name =
      read_symbol(memory_, layout_, memory_.read_word(holder + layout_.klass.name).value_or(0));
  if (name.empty()) return nullptr;
  if (known && known->holder == holder && known->internal_name == name) {
    known->freshness.confirm();
    return known;
  }
  // The class points back to the pool, or to a later one if it has been redefined.
  const uint64_t current_pool = memory_.read_word(holder + layout_.klass.pool).value_or(0);
  if (current_pool != pool && memory_.read_word(current_pool + layout_.pool.holder) != holder) return nullptr;

  const uint64_t source_index =
      layout_.jdk >= 17 ? current_pool + layout_.pool.source_index : holder + layout_.klass.source_index;
  const std::string file =
      layout_.jdk == 7
          ? read_symbol(memory_, layout_, memory_.read_word(holder + layout_.klass.source).value_or(0))
          : read_pool_symbol(memory_, layout_, current_pool,
                             memory_.read<uint16_t>(source_index).value_or(0));
  auto fresh = std::make_shared<Class>(Class{
      .holder = holder, .internal_name = name, .name = class_name(name), .file = source_path(name, file)});
  if (known) fresh->freshness.replace(known->freshness);
  bytes_ += kEntryOverheadBytes + 2 * name.size() + fresh->file.size();
  return classes_[pool] = fresh;
}

}  // namespace podprof::agent::hotspot
