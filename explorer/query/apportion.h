#pragma once

#include <cstdint>

namespace podprof::query {

__extension__ using Wide = __int128;

// value * part / whole. The differences of running totals split a value with nothing lost to rounding.
inline int64_t apportion(int64_t value, Wide part, Wide whole) {
  if (part >= whole) return value;
  if (part <= 0) return 0;
  while (whole > INT64_MAX) {  // so that the product fits
    part /= 2;
    whole /= 2;
  }
  return static_cast<int64_t>(value * part / whole);
}

inline double share_of(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace podprof::query
