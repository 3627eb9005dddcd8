// many_stacks CPU_SECONDS: never the same stack twice, so that its profile is large and compresses badly.
#include <array>
#include <utility>

#include "workload.h"

namespace {

constexpr int kFunctions = 256;
constexpr int kDepth = 600;
using Step = void (*)(Random&, int);
Step random_step(Random& random);

template <int kNumber>
FRAME void one_of_many_functions_on_a_random_walk(Random& random, int depth) {
  if (depth == 0) {
    SPIN(300'000)
  } else {
    random_step(random)(random, depth - 1);
  }
  keep_frame();
}

template <int... kNumbers>
constexpr std::array<Step, kFunctions> all_steps(std::integer_sequence<int, kNumbers...> /*numbers*/) {
  return {one_of_many_functions_on_a_random_walk<kNumbers>...};
}

FRAME Step random_step(Random& random) {
  static constexpr std::array kSteps = all_steps(std::make_integer_sequence<int, kFunctions>());
  return kSteps[random.below(kFunctions)];
}

}  // namespace

int main(int argc, char** argv) {
  const double seconds = number_argument(argc, argv, 1, 3);
  Random random;
  while (cpu_seconds() < seconds) random_step(random)(random, kDepth);
}
