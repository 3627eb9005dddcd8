#include "node-agent/runtimes/managed_frames.h"

#include <fmt/core.h>

#include "node-agent/runtimes/text.h"

namespace podprof::agent {
namespace {

constexpr size_t kFieldsInLine = 5;
constexpr size_t kMaxTextBytes = 1024;
constexpr size_t kFrameOverheadBytes = 128;
constexpr size_t kFullBytes = 16 << 20;
constexpr size_t kMostBytes = 2 * kFullBytes;
constexpr size_t kMostBytesInAll = 256 << 20;
constexpr size_t kAssuredBytes = 64 << 10;  // even when the agent is short of memory

}  // namespace

ManagedFrames::ManagedFrames(std::string_view runtime, profile::FrameType type, memory::Allowance& allowance)
    : label_(fmt::format("[{}]", runtime)), type_(type), allowance_(allowance) {
  id_of({.function = label_});
}

ManagedFrames::~ManagedFrames() { allowance_.managed_frame_bytes -= bytes_ + reserved_bytes_; }

bool ManagedFrames::reserve(size_t bytes) {
  if (allowance_.is_short() || reserved_bytes_ + bytes > kMostBytes ||
      allowance_.managed_frame_bytes + bytes > kMostBytesInAll / 2)
    return false;
  reserved_bytes_ += bytes;
  allowance_.managed_frame_bytes += bytes;
  return true;
}

// Captures share the agent's memory limit. The last quarter is kept for small tables, so that the processes
// of one cannot take every name from another's.
bool ManagedFrames::has_room() const {
  const size_t limit = bytes_ < kFullBytes / 16 ? kMostBytesInAll : kMostBytesInAll / 4 * 3;
  return bytes_ == 0 || (bytes_ < kMostBytes && allowance_.managed_frame_bytes < limit);
}

uint32_t ManagedFrames::keep(std::string_view text, bool may_add) {
  text = text.size() > kMaxTextBytes ? cut_between_characters(text, kMaxTextBytes) : text;
  if (!may_add) return strings_.find(text).value_or(UINT32_MAX);
  const size_t known = strings_.size();
  const profile::StringId id = strings_.intern(text);
  if (strings_.size() > known) bytes_ += text.size();
  return id;
}

uint64_t ManagedFrames::id_of(std::span<const SourceLine> lines) {
  if (lines.empty()) return kUnnamed;
  const std::lock_guard lock(mutex_);
  const bool is_short = bytes_ > kAssuredBytes && allowance_.is_short();
  const bool may_add = has_room() && !is_short;
  const size_t bytes_before = bytes_;
  Fields fields;
  fields.reserve(lines.size() * kFieldsInLine);
  for (const SourceLine& line : lines) {
    fields.insert(fields.end(),
                  {keep(line.function, may_add), keep(line.file, may_add), static_cast<uint32_t>(line.line),
                   static_cast<uint32_t>(line.column), static_cast<uint32_t>(line.start_line)});
  }
  if (!may_add && !ids_.contains(fields)) {
    was_refused_ = was_refused_ || is_short;
    return kUnnamed;
  }
  const auto [entry, is_new] = ids_.try_emplace(fields, frames_.size());
  if (is_new) {
    bytes_ += kFrameOverheadBytes + 2 * fields.size() * sizeof(uint32_t);
    frames_.push_back(std::move(fields));
  }
  allowance_.managed_frame_bytes += bytes_ - bytes_before;
  return entry->second;
}

bool ManagedFrames::is_full() const {
  const std::lock_guard lock(mutex_);
  return bytes_ > kFullBytes || was_refused_;
}

void ManagedFrames::name(std::span<const uint64_t> ids, const Sink& sink) {
  const std::lock_guard lock(mutex_);
  for (const uint64_t id : ids) {
    const Fields& fields = frames_.at(id);
    FrameName frame{.type = type_, .named = id != kUnnamed};
    for (size_t at = 0; at < fields.size(); at += kFieldsInLine) {
      frame.lines.push_back({strings_[fields[at]], strings_[fields[at + 1]],
                             static_cast<int32_t>(fields[at + 2]), static_cast<int32_t>(fields[at + 3]),
                             static_cast<int32_t>(fields[at + 4])});
    }
    sink(frame);
  }
}

}  // namespace podprof::agent
