// split CPU_SECONDS [HOT WARM COOL]: spends 70, 20 and 10 parts of its time in three functions, 30 calls
// deep.
#include <array>

#include "workload.h"

#ifndef FRAME_BYTES
#define FRAME_BYTES 16
#endif

using Turns = std::array<uint64_t, 3>;

FRAME void hot(uint64_t turns){SPIN(turns)} FRAME void warm(uint64_t turns){SPIN(turns)} FRAME
    void cool(uint64_t turns) {
  SPIN(turns)
}

template <int kDepth>
FRAME void descend(const Turns& turns) {
  std::array<char, FRAME_BYTES> untouched;
  asm volatile("" : : "r"(&untouched));
  if constexpr (kDepth < 30) {
    descend<kDepth + 1>(turns);
  } else {
    hot(turns[0]);
    warm(turns[1]);
    cool(turns[2]);
  }
  keep_frame();
}

int main(int argc, char** argv) {
  const double seconds = number_argument(argc, argv, 1, 3);
  const auto parts = [&](int index, double otherwise) {
    return static_cast<uint64_t>(number_argument(argc, argv, index, otherwise));
  };
  const Turns shares{parts(2, 70), parts(3, 20), parts(4, 10)};
  Random random;
  while (cpu_seconds() < seconds) {
    // Rounds of uneven length cannot fall in step with the sampling clock.
    const uint64_t scale = 10'000 + random.below(40'000);
    descend<1>({shares[0] * scale, shares[1] * scale, shares[2] * scale});
  }
}
