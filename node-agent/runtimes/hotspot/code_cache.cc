#include "node-agent/runtimes/hotspot/code_cache.h"

#include <algorithm>

namespace podprof::agent::hotspot {
namespace {

using Kind = Blob::Kind;

constexpr size_t kMaxCacheBytes = 32 << 20;
constexpr uint64_t kMaxBlobBytes = 64 << 20;
constexpr uint32_t kMaxFrameWords = 1 << 16;
constexpr int kMaxMissesInSample = 32;
constexpr size_t kMaxRoutines = 4096;

Kind kind_named(std::string_view name) {
  if (name == "nmethod" || name == "native nmethod") return Kind::kMethod;
  if (name == "Interpreter") return Kind::kInterpreter;
  if (name.starts_with("upcall_stub")) return Kind::kUpcall;
  return name.find("ontinuation") != std::string_view::npos ? Kind::kContinuationStubs : Kind::kStub;
}

}  // namespace

uint64_t Blob::place_from(uint64_t pc) const {
  const auto place = std::ranges::lower_bound(places, static_cast<int32_t>(pc - code), {}, &Place::pc_offset);
  return place == places.end() ? end : code + place->pc_offset;
}

uint32_t Blob::scope_from(uint64_t pc) const {
  const auto place = std::ranges::lower_bound(places, static_cast<int32_t>(pc - code), {}, &Place::pc_offset);
  return place == places.end() ? 0 : place->scope;
}

void CodeCache::begin(uint64_t time) {
  time_ = time;
  quiet_since_ = reclaims_.quiet_since(time);
  misses_ = 0;
  // The rest is room for one sample.
  if (bytes_ < kMaxCacheBytes / 4 * 3) return;
  by_end_.clear();
  by_pc_.clear();
  blobs_.clear();
  bytes_ = 0;
}

const Layout::Heap* CodeCache::heap_of(uint64_t pc) const {
  for (const Layout::Heap& heap : layout_.code_heaps) {
    if (pc >= heap.low && pc < heap.high) return &heap;
  }
  return nullptr;
}

Blob* CodeCache::find(uint64_t pc) {
  if (!contains(pc)) return nullptr;
  Blob* known = find_known(pc);
  const bool is_watched = known != nullptr && known->kind == Kind::kMethod && !known->is_lost;
  if (known != nullptr && !known->freshness.needs_check(is_watched ? quiet_since_ : time_)) return known;
  if (known != nullptr && is_unchanged(*known)) {
    known->freshness.confirm();
    return known;
  }
  if (misses_ == kMaxMissesInSample || bytes_ > kMaxCacheBytes) return nullptr;
  const std::optional<uint64_t> start = find_start(pc);
  std::unique_ptr<Blob> fresh = start ? read(*start) : nullptr;
  if (fresh && pc >= fresh->code && pc < fresh->end) return keep(std::move(fresh));
  ++misses_;
  // Freed code is still the best guess at the size of the frame.
  if (known != nullptr) {
    known->freshness.lose(has_ended(host_.memory, layout_));
    known->is_lost = true;
  }
  return known;
}

Blob* CodeCache::find_known(uint64_t pc) {
  if (const auto seen = by_pc_.find(pc); seen != by_pc_.end() && !seen->second->is_replaced)
    return seen->second;
  const auto after = by_end_.upper_bound(pc);
  if (after == by_end_.end() || pc < after->second->code) return nullptr;
  bytes_ += 4 * kWordBytes;
  return by_pc_[pc] = after->second;
}

Blob* CodeCache::keep(std::unique_ptr<Blob> blob) {
  for (auto old = by_end_.upper_bound(blob->start); old != by_end_.end() && old->second->start < blob->end;
       old = by_end_.erase(old)) {
    old->second->is_replaced = true;
    blob->freshness.replace(old->second->freshness);
  }
  bytes_ +=
      sizeof(Blob) + blob->scopes.size() + blob->metadata.size() + blob->places.size() * sizeof(Blob::Place);
  by_end_[blob->end] = blob.get();
  return blobs_.emplace_back(std::move(blob)).get();
}

// The map has a byte for each segment of a heap, which tells how far to go back towards its block's first.
std::optional<uint64_t> CodeCache::find_start(uint64_t pc) const {
  constexpr uint8_t kFree = 0xff;
  constexpr uint64_t kWindow = 1024;
  constexpr int kMaxWindows = 32;
  const Layout::Heap& heap = *heap_of(pc);
  uint64_t segment = (pc - heap.low) >> heap.segment_shift;
  for (int i = 0; i < kMaxWindows; ++i) {
    const uint64_t first = segment - std::min(segment, kWindow);
    const std::string map = host_.memory.read_bytes(heap.segment_map + first, segment - first + 1);
    if (map.empty()) break;
    while (segment >= first) {
      const auto back = static_cast<uint8_t>(map[segment - first]);
      if (back == 0) return heap.low + (segment << heap.segment_shift) + layout_.block.bytes;
      if (back == kFree || back > segment) return std::nullopt;
      segment -= back;
    }
  }
  return std::nullopt;
}

// Empty if the block is free.
std::string CodeCache::read_header(uint64_t start) const {
  const std::string block =
      host_.memory.read_bytes(start - layout_.block.bytes, layout_.block.bytes + layout_.nmethod.bytes);
  return std::string(read_at<uint8_t>(block, layout_.block.used) == 1 ? from(block, layout_.block.bytes)
                                                                      : "");
}

uint64_t CodeCache::identity_in(Bytes header, Kind kind) const {
  const uint64_t compile_id =
      kind == Kind::kMethod ? read_at<uint32_t>(header, layout_.nmethod.compile_id) : 0;
  // JDK 7's collector moves methods.
  const uint64_t method =
      kind == Kind::kMethod && layout_.jdk == 7 ? read_at<uint64_t>(header, layout_.nmethod.method) : 0;
  return (compile_id << 32 | read_at<uint32_t>(header, layout_.blob.size)) ^
         read_at<uint64_t>(header, layout_.blob.name) ^ method;
}

bool CodeCache::is_unchanged(const Blob& blob) {
  return identity_in(read_header(blob.start), blob.kind) == blob.identity;
}

std::unique_ptr<Blob> CodeCache::read(uint64_t start) {
  auto blob = std::make_unique<Blob>();
  const std::string header = read_header(start);
  const auto size = read_at<uint32_t>(header, layout_.blob.size);
  if (size == 0 || size > kMaxBlobBytes) return nullptr;
  blob->name = constant_text(host_, read_at<uint64_t>(header, layout_.blob.name));
  blob->kind = kind_named(blob->name);
  blob->identity = identity_in(header, blob->kind);
  blob->first_seen = time_;
  blob->start = start;
  blob->end = start + size;
  blob->code = layout_.jdk <= 8 || layout_.jdk >= 25 ? start + read_at<uint32_t>(header, layout_.blob.code)
                                                     : read_at<uint64_t>(header, layout_.blob.code);
  if (blob->code <= start || blob->code >= blob->end) return nullptr;
  if (const auto words = read_at<uint32_t>(header, layout_.blob.frame_words); words < kMaxFrameWords)
    blob->frame_bytes = words * kWordBytes;
  const int32_t complete = layout_.jdk >= 25 ? read_at<int16_t>(header, layout_.blob.frame_complete)
                                             : read_at<int32_t>(header, layout_.blob.frame_complete);
  if (complete >= 0) blob->frame_complete = blob->code + complete;
  if (blob->kind != Kind::kMethod) return blob;

  read_method(header, *blob);
  return is_unchanged(*blob) ? std::move(blob) : nullptr;
}

void CodeCache::read_method(Bytes header, Blob& blob) const {
  const auto& at = layout_.nmethod;
  const auto word = [&](uint64_t field) { return read_at<uint64_t>(header, field); };
  const auto number = [&](uint64_t field) { return read_at<uint32_t>(header, field); };
  // JDK 11 turned some offsets into addresses, and JDK 25 has them as offsets again.
  const bool has_offsets = layout_.jdk <= 8 || layout_.jdk >= 25;
  const auto address = [&](uint64_t field) { return has_offsets ? blob.start + number(field) : word(field); };
  const auto between = [&](uint64_t low, uint64_t high) {
    return low < high ? host_.memory.read_bytes(low, high - low) : std::string();
  };
  blob.method = word(at.method);
  blob.deopt_handlers = {address(at.deopt_handler), address(at.deopt_handle_handler)};
  blob.original_pc_offset = read_at<int32_t>(header, at.original_pc);

  std::string tables;
  Bytes places;
  if (layout_.jdk >= 25) {
    blob.verified_entry = blob.code + read_at<uint16_t>(header, at.verified_entry);
    blob.metadata =
        between(word(at.mutable_data) + number(at.metadata), word(at.mutable_data) + number(at.mutable_size));
    tables = between(word(at.immutable_data) + number(at.places),
                     word(at.immutable_data) + number(at.immutable_size));
    places = slice(tables, 0, number(at.scopes) - number(at.places));
    blob.scopes = from(tables, places.size());
  } else {
    blob.verified_entry = word(at.verified_entry);
    const uint64_t first = blob.start + number(at.metadata);
    tables = between(first, std::min(blob.start + number(at.places_end), blob.end));
    places = from(tables, number(at.places) - number(at.metadata));
    blob.metadata = slice(tables, 0, address(at.scopes) - first);
    blob.scopes = slice(tables, blob.metadata.size(), tables.size() - places.size() - blob.metadata.size());
  }
  blob.places.reserve(places.size() / layout_.place.bytes);
  for (size_t i = 0; i + layout_.place.bytes <= places.size(); i += layout_.place.bytes) {
    const Blob::Place place{read_at<int32_t>(places, i + layout_.place.pc),
                            read_at<uint32_t>(places, i + layout_.place.scope)};
    if (blob.places.empty() || place.pc_offset > blob.places.back().pc_offset) blob.places.push_back(place);
  }
}

uint64_t CodeCache::id_of_scope(Blob& blob, uint32_t scope) {
  if (!blob.freshness.is_certain(time_)) return ManagedFrames::kUnnamed;
  if (const auto known = blob.frame_ids.find(scope); known != blob.frame_ids.end()) return known->second;
  const uint64_t frame_id = name_scope(blob, scope);
  if (frame_id != ManagedFrames::kUnnamed) blob.frame_ids[scope] = frame_id;
  bytes_ += 4 * kWordBytes;
  return frame_id;
}

uint64_t CodeCache::name_scope(const Blob& blob, uint32_t scope) {
  std::vector<std::shared_ptr<Methods::Method>> methods;  // they own the lines' text
  SourceLines lines;
  const auto add = [&](uint64_t address, int32_t bci) {
    // Compiled code keeps its methods loaded, so any check since it was first seen still holds.
    std::shared_ptr<Methods::Method> method = methods_.find(address, blob.first_seen);
    if (!method) method = methods_.find(address, time_);
    if (method) lines.push_back(methods.emplace_back(method)->line_at(bci));
    return method != nullptr;
  };
  if (scope == 0) add(blob.method, kEntryBci);
  for (const Scope& call : read_scopes(blob.scopes, scope, layout_.packing)) {
    if (!add(read_at<uint64_t>(blob.metadata, (call.method_index - uint64_t{1}) * kWordBytes), call.bci))
      return ManagedFrames::kUnnamed;
  }
  return host_.frame_table.id_of(lines);
}

uint64_t CodeCache::id_of_stub(Blob& blob, uint64_t pc) {
  if (!blob.freshness.is_certain(time_)) return ManagedFrames::kUnnamed;
  const auto [entry, is_new] = blob.frame_ids.try_emplace(pc - blob.start);
  if (!is_new) return entry->second;
  bytes_ += 4 * kWordBytes;
  std::string name;
  if (blob.frame_bytes == 0) read_routines();
  if (const auto next = routines_.upper_bound(pc);
      next != routines_.begin() && pc < std::prev(next)->second.end)
    name = constant_text(host_, std::prev(next)->second.name);
  if (name.empty()) name = blob.name.empty() ? "other" : blob.name;
  name.insert(0, "[stub] ");
  return entry->second = host_.frame_table.id_of({.function = name});
}

// One blob holds many routines, such as those that copy arrays. Their list is not in the exported tables, so
// it is used only if the library has symbols and the entries make sense. The newest comes first.
void CodeCache::read_routines() {
  constexpr uint64_t kName = 2 * kWordBytes;
  const uint64_t bounds = (layout_.jdk <= 8 ? 4 : 3) * kWordBytes;
  const uint64_t newest = host_.memory.read_word(variables_.routine_list).value_or(0);
  const uint64_t known = std::exchange(newest_routine_, newest);
  uint64_t next = newest;
  for (size_t i = 0; next != 0 && next != known && std::max(i, routines_.size()) < kMaxRoutines; ++i) {
    const std::string entry = host_.memory.read_bytes(next, bounds + 2 * kWordBytes);
    const auto begin = read_at<uint64_t>(entry, bounds);
    const auto end = read_at<uint64_t>(entry, bounds + kWordBytes);
    if (contains(begin) && contains(end) && begin < end)
      routines_[begin] = {end, read_at<uint64_t>(entry, kName)};
    next = read_at<uint64_t>(entry, 0);
  }
}

}  // namespace podprof::agent::hotspot
