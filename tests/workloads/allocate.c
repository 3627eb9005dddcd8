// allocate ROUNDS: waits for a line, then allocates at 20,000 calls a second. A round is 20 calls and 20,000
// bytes: 14,000 in large(), 4,000 in medium() and 2,000 in small(). With ROUNDS below 0 it loops flat out,
// and prints the CPU time of each lap.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define LAP_ROUNDS 500
#define FRAME __attribute__((noinline))

static void* volatile nothing;

static inline __attribute__((always_inline)) void use(void* block) {
  __asm__ volatile("" : : "r"(block) : "memory");
  free(block);
  __asm__ volatile("");
}

FRAME void large(void) {
  void* aligned = NULL;
  use(calloc(70, 100));
  if (posix_memalign(&aligned, 16, 7000) == 0) use(aligned);
}

FRAME void medium(void) {
  for (int i = 0; i < 8; i++) use(realloc(nothing, 500));
}

FRAME void small(void) {
  for (int i = 0; i < 10; i++) use(malloc(200));
}

// Both calls are jumps, so the two functions are entered from the same place.
FRAME void* either(int zeroed, size_t bytes) { return zeroed ? calloc(1, bytes) : malloc(bytes); }

FRAME void alternate(void) {
  for (volatile int i = 0; i < 100; i++) use(either(i % 4, 64));
}

static double seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
  const long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
  const struct timespec pause = {0, 900000};
  puts("started");
  fflush(stdout);
  getchar();
  alternate();
  double start = seconds(CLOCK_THREAD_CPUTIME_ID);
  for (long round = 1; round <= labs(rounds); round++) {
    large();
    medium();
    small();
    if (rounds > 0) nanosleep(&pause, NULL);
    if (rounds > 0 || round % LAP_ROUNDS != 0) continue;
    const double now = seconds(CLOCK_THREAD_CPUTIME_ID);
    printf("%.7f ", now - start);
    start = now;
  }
  puts("");
  return 0;
}
