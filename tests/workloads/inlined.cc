// Spins below two inlined calls. Tests find the lines by their comments.
#include "workload.h"

namespace shop {

FRAME void spin() {
  while (cpu_seconds() < 0.15) SPIN(100'000);
}

__attribute__((always_inline)) inline void add_tax() {
  spin();  // calls spin
  keep_frame();
}

template <typename Price>
struct Basket {
  __attribute__((always_inline)) static void total() {
    add_tax();  // calls add_tax
  }
};

FRAME void check_out(int /*customer*/) {
  Basket<long>::total();  // calls total
}

}  // namespace shop

int main() {
  shop::check_out(1);  // calls check_out
  keep_frame();
}
