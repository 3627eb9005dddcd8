// Alternates two spans and no span in one function, 60/30/10. Another thread waits for ever in a third.
// Its argument, if any, is a library to load in place of the publishing code that it was linked with.
// It does without the C++ library, which musl's compiler lacks.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

extern "C" __attribute__((weak)) void enter_span(unsigned char trace, unsigned char span);
extern "C" __attribute__((weak)) void publish_service();

namespace {

auto* enter = enter_span;
auto* publish = publish_service;
pthread_barrier_t entered;

void* wait_in_span(void* unused) {
  enter(0xcc, 0x33);
  pthread_barrier_wait(&entered);
  pause();
  return unused;
}

}  // namespace

__attribute__((noinline)) void work(int turns) {
  for (volatile int turn = 0; turn < turns;) turn = turn + 1;
}

int main(int count, char** arguments) {
  if (count > 1) {
    void* library = dlopen(arguments[1], RTLD_NOW);
    enter = reinterpret_cast<decltype(enter)>(dlsym(library, "enter_span"));
    publish = reinterpret_cast<decltype(publish)>(dlsym(library, "publish_service"));
  }
  publish();
  pthread_t thread{};
  pthread_barrier_init(&entered, nullptr, 2);
  pthread_create(&thread, nullptr, wait_in_span, nullptr);
  pthread_barrier_wait(&entered);
  if (write(STDOUT_FILENO, "warm\n", 5) < 0) return 1;
  // Rounds of one length could keep step with the sampling timer.
  for (unsigned draw = 1;; draw = (draw * 1664525) + 1013904223) {
    const int turns = 35'000 + static_cast<int>(draw >> 15);
    enter(0xaa, 0x11);
    work(6 * turns);
    enter(0xbb, 0x22);
    work(3 * turns);
    enter(0xbb, 0);
    work(turns);
  }
}
