#include "node-agent/runtimes/text.h"

#include <utf8cpp/utf8.h>

namespace podprof::agent {

std::string to_utf8(Bytes code_points, size_t width) {
  std::string text;
  for (size_t at = 0; at + width <= code_points.size(); at += width) {
    uint32_t point = 0;
    std::memcpy(&point, &code_points[at], width);
    if (const auto low = read_at<uint16_t>(code_points, at + 2);
        width == 2 && point >> 10 == 0x36 && low >> 10 == 0x37) {
      point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
      at += 2;
    }
    if (point > 0x10ffff || (point >= 0xd800 && point < 0xe000)) point = 0xfffd;
    utf8::unchecked::append(point, std::back_inserter(text));
  }
  return text;
}

}  // namespace podprof::agent
