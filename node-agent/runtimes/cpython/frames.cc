#include "node-agent/runtimes/cpython/frames.h"

#include <array>
#include <numeric>
#include <utility>

namespace podprof::agent::cpython {
namespace {

// Appends the frames of one thread state. Returns whether that is all of them.
bool read_state(const cpython_layout& at, uint64_t frame, uint64_t cframe, Memory& memory,
                std::vector<cpython_entry>& entries) {
  const auto word = [&](uint64_t address) { return memory.read_word(address).value_or(0); };
  const auto byte = [&](uint64_t address) { return memory.read<uint8_t>(address).value_or(0); };
  for (; frame != 0 && entries.size() < CPYTHON_MAX_ENTRIES; frame = word(frame + at.frame_previous)) {
    if (at.frame_owner != 0 && byte(frame + at.frame_owner) >= CPYTHON_FIRST_C_OWNER) {
      entries.push_back({.detail = frame});
      continue;
    }
    const std::optional<cpython_entry> entry = read_frame(at, frame, memory);
    if (!entry) break;
    entries.push_back(*entry);
    if (at.frame_is_entry != 0 && byte(frame + at.frame_is_entry) != 0) {
      entries.push_back({.detail = cframe});
      cframe = word(cframe + at.cframe_previous);
    }
  }
  return frame == 0;
}

}  // namespace

uint64_t fingerprint_of(const cpython_layout& at, uint64_t code, Memory& memory) {
  const auto word = [&](uint64_t address) { return memory.read_word(address).value_or(0); };
  const auto digest_of = [&](uint64_t text) {
    std::array<uint64_t, CPYTHON_TAIL_BYTES / sizeof(uint64_t)> tail{};
    const uint64_t length = word(text + at.text_length);
    const uint64_t size = std::min(length, sizeof(tail));
    memory.read_into(text + at.text_ascii_data + length - size, {reinterpret_cast<char*>(tail.data()), size});
    return std::accumulate(tail.begin(), tail.end(), length, cpython_mix);
  };
  return cpython_fingerprint(digest_of(word(code + at.code_name)), digest_of(word(code + at.code_file)),
                             word(code + at.code_lines));
}

std::optional<cpython_entry> read_frame(const cpython_layout& at, uint64_t frame, Memory& memory) {
  const auto word = [&](uint64_t address) { return memory.read_word(address).value_or(0); };
  const uint64_t code = word(frame + at.frame_code) & ~uint64_t{CPYTHON_REFERENCE_TAGS};
  if (word(code + at.code_name) == 0) return std::nullopt;
  const uint64_t start = at.code_instructions != 0 ? code + at.code_instructions : 0;
  return cpython_entry{code, fingerprint_of(at, code, memory) << 32 |
                                 static_cast<uint32_t>(word(frame + at.frame_instruction) - start)};
}

std::vector<cpython_entry> read_frames(const cpython_layout& at, uint64_t thread_pointer, Memory& memory) {
  const auto word = [&](uint64_t address) { return memory.read_word(address).value_or(0); };
  std::vector<cpython_entry> entries;
  uint64_t interpreter = word(at.runtime + at.runtime_interpreters);
  const bool has_subinterpreters = word(interpreter + at.interpreter_next) != 0;
  uint64_t thread = 0;
  for (int step = 0; step < CPYTHON_MAX_THREADS && (thread != 0 || interpreter != 0); ++step) {
    if (thread == 0) {
      thread = word(interpreter + at.interpreter_threads);
      interpreter = word(interpreter + at.interpreter_next);
      continue;
    }
    const uint64_t state = std::exchange(thread, word(thread + at.thread_next));
    if (!cpython_is_thread(word(state + at.thread_id), thread_pointer)) continue;
    const uint64_t cframe = word(state + at.thread_frame);
    const uint64_t frame = at.thread_has_cframe != 0 ? word(cframe + at.cframe_frame) : cframe;
    if (frame == 0) continue;
    if (has_subinterpreters) entries.push_back({.detail = CPYTHON_STATE});
    const bool is_whole = read_state(at, frame, cframe, memory, entries);
    if (!is_whole) entries.push_back({.detail = CPYTHON_CUT});
    if (!is_whole || !has_subinterpreters) break;
  }
  return entries;
}

}  // namespace podprof::agent::cpython
