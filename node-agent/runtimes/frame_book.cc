#include "node-agent/runtimes/frame_book.h"

#include <fmt/core.h>

#include <atomic>

#include "node-agent/memory/allowance.h"

namespace podprof::agent {
namespace {

constexpr size_t kFieldsInLine = 5;
constexpr size_t kMaxTextBytes = 1024;
constexpr size_t kPageOverheadBytes = 128;
constexpr size_t kFullBytes = 16 << 20;
constexpr size_t kMostBytes = 2 * kFullBytes;
constexpr size_t kMostBytesInAll = 256 << 20;
constexpr size_t kAssuredBytes = 64 << 10;  // even when the agent is short of memory

// Captures share the agent's memory limit. The last quarter is kept for small books, so that the processes of
// one cannot take every name from another's.
std::atomic<size_t> bytes_in_all = 0;

bool has_room(size_t own_bytes) {
  const size_t limit = own_bytes < kFullBytes / 16 ? kMostBytesInAll : kMostBytesInAll / 4 * 3;
  return own_bytes == 0 || (own_bytes < kMostBytes && bytes_in_all < limit);
}

}  // namespace

FrameBook::FrameBook(std::string_view runtime, profile::FrameType type)
    : label_(fmt::format("[{}]", runtime)), type_(type) {
  page_of({.function = label_});
}

FrameBook::~FrameBook() { bytes_in_all -= bytes_; }

uint32_t FrameBook::keep(std::string_view text, bool may_add) {
  text = text.substr(0, kMaxTextBytes);
  if (!may_add) return strings_.find(text).value_or(UINT32_MAX);
  const size_t known = strings_.size();
  const profile::StringId id = strings_.intern(text);
  if (strings_.size() > known) bytes_ += text.size();
  return id;
}

uint64_t FrameBook::page_of(std::span<const SourceLine> lines) {
  if (lines.empty()) return kUnnamed;
  const std::lock_guard lock(mutex_);
  const bool is_short = bytes_ > kAssuredBytes && memory::is_short();
  const bool may_add = has_room(bytes_) && !is_short;
  const size_t bytes_before = bytes_;
  Page page;
  page.reserve(lines.size() * kFieldsInLine);
  for (const SourceLine& line : lines) {
    page.insert(page.end(),
                {keep(line.function, may_add), keep(line.file, may_add), static_cast<uint32_t>(line.line),
                 static_cast<uint32_t>(line.column), static_cast<uint32_t>(line.start_line)});
  }
  if (!may_add && !numbers_.contains(page)) {
    was_refused_ = was_refused_ || is_short;
    return kUnnamed;
  }
  const auto [entry, is_new] = numbers_.try_emplace(page, pages_.size());
  if (is_new) {
    bytes_ += kPageOverheadBytes + 2 * page.size() * sizeof(uint32_t);
    pages_.push_back(std::move(page));
  }
  bytes_in_all += bytes_ - bytes_before;
  return entry->second;
}

bool FrameBook::is_full() const {
  const std::lock_guard lock(mutex_);
  return bytes_ > kFullBytes || was_refused_;
}

void FrameBook::name(std::span<const uint64_t> pages, const Sink& sink) {
  const std::lock_guard lock(mutex_);
  for (const uint64_t number : pages) {
    const Page& page = pages_.at(number);
    FrameName frame{.type = type_, .named = number != kUnnamed};
    for (size_t at = 0; at < page.size(); at += kFieldsInLine) {
      frame.lines.push_back({strings_[page[at]], strings_[page[at + 1]], static_cast<int32_t>(page[at + 2]),
                             static_cast<int32_t>(page[at + 3]), static_cast<int32_t>(page[at + 4])});
    }
    sink(frame);
  }
}

}  // namespace podprof::agent
