#include <pthread.h>
#include <time.h>

void callback(void);

__attribute__((noipa)) void c_spin(void) {
  for (volatile int turn = 0; turn < 200000; ++turn) continue;
}

__attribute__((noipa)) void c_outer(void) {
  while (clock() < CLOCKS_PER_SEC / 2) {
    c_spin();
    callback();
  }
}

static void* c_thread(void* unused) {
  c_outer();
  return unused;
}

void c_start_thread(void) {
  pthread_t thread;
  pthread_create(&thread, 0, c_thread, 0);
  pthread_join(thread, 0);
}
