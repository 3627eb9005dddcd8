// Spins in a function and on a thread whose names look like HTML.
#include <sys/prctl.h>
#include <time.h>

void spin(void) __asm__("\"</script><img src=x onerror=alert(1)>\"");

__attribute__((noinline)) void spin(void) {
  while (clock() < CLOCKS_PER_SEC / 5) {
    for (volatile int turn = 0; turn < 1000000; turn++) {
    }
  }
}

int main(void) {
  prctl(PR_SET_NAME, "<img src=y>");
  spin();
  return 0;
}
