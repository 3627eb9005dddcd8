#include "node-agent/runtimes/cpython/frames.h"

#include <array>
#include <numeric>

namespace podprof::agent::cpython {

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

std::vector<cpython_entry> read_frames(const cpython_layout& at, uint64_t thread_pointer, Memory& memory) {
  const auto word = [&](uint64_t address) { return memory.read_word(address).value_or(0); };
  const auto byte = [&](uint64_t address) { return memory.read<uint8_t>(address).value_or(0); };
  uint64_t frame = 0;
  uint64_t cframe = 0;
  uint64_t interpreter = word(at.runtime + at.runtime_interpreters);
  uint64_t thread = 0;
  for (int step = 0; step < CPYTHON_MAX_THREADS && frame == 0 && (thread != 0 || interpreter != 0); ++step) {
    if (thread == 0) {
      thread = word(interpreter + at.interpreter_threads);
      interpreter = word(interpreter + at.interpreter_next);
      continue;
    }
    if (word(thread + at.thread_id) == thread_pointer) {
      cframe = word(thread + at.thread_frame);
      frame = at.thread_has_cframe != 0 ? word(cframe + at.cframe_frame) : cframe;
    }
    thread = word(thread + at.thread_next);
  }

  std::vector<cpython_entry> entries;
  for (; frame != 0 && entries.size() < CPYTHON_MAX_ENTRIES; frame = word(frame + at.frame_previous)) {
    if (at.frame_owner != 0 && byte(frame + at.frame_owner) >= CPYTHON_FIRST_C_OWNER) {
      entries.push_back({.detail = frame});
      continue;
    }
    const uint64_t code = word(frame + at.frame_code) & ~uint64_t{CPYTHON_REFERENCE_TAGS};
    if (word(code + at.code_name) == 0) break;
    const uint64_t fingerprint = fingerprint_of(at, code, memory);
    const uint64_t start = at.code_instructions != 0 ? code + at.code_instructions : 0;
    entries.push_back(
        {code, fingerprint << 32 | static_cast<uint32_t>(word(frame + at.frame_instruction) - start)});
    if (at.frame_is_entry != 0 && byte(frame + at.frame_is_entry) != 0) {
      entries.push_back({.detail = cframe});
      cframe = word(cframe + at.cframe_previous);
    }
  }
  if (frame != 0) entries.push_back({.detail = CPYTHON_CUT});
  return entries;
}

}  // namespace podprof::agent::cpython
