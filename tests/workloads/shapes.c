// Spends CPU time in the shape of stack that its first argument names. It is C, so that musl can build it
// too.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
// A test renames this to tell two builds apart.
#ifndef INNER
#define INNER inner
#endif

static char** arguments;
static volatile long sink;
static double seconds = 0.15;

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}
#define WHILE_BUSY for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)

FRAME void spin(void) { WHILE_BUSY for (volatile int turn = 0; turn < 100000; ++turn) continue; }
FRAME void INNER(void) { spin(); }
FRAME void plain(void) { INNER(); }

// Aligning a frame of variable size makes GCC describe it with DWARF expressions.
FRAME void use(void* aligned, void* variable) { spin(); }
FRAME void realigned(void) {
  _Alignas(128) char aligned[128];
  use(aligned, alloca(getpid() % 64 + 1));
}

// Each call is its function's last instruction, so it returns to the start of another function.
FRAME _Noreturn void last_words(void) {
  spin();
  _exit(0);
}
FRAME _Noreturn void give_up(void) { last_words(); }

static void handle(int number, void (*handler)(int), int flags) {
  static char room[65536];
  sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof(room)}, 0);
  sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, 0);
}
FRAME void on_signal(int number) {
  spin();
  _exit(0);
}
FRAME void on_first_signal(int number) { raise(SIGUSR2); }
// Interrupted at its first byte, which belongs to no call.
#ifdef __aarch64__
FRAME void trap(void) { __asm__("udf #0"); }
#else
FRAME __attribute__((naked)) void trap(void) { __asm__("ud2"); }
#endif
FRAME void signalled(void) {
  handle(SIGILL, on_signal, 0);
  trap();
}
FRAME void alternate_stack(void) {
  handle(SIGILL, on_signal, SA_ONSTACK);
  trap();
}
FRAME void nested_signals(void) {
  handle(SIGILL, on_first_signal, SA_ONSTACK);
  handle(SIGUSR2, on_signal, SA_ONSTACK);
  trap();
}

FRAME void read_clock(void) {
  struct timespec now;
  WHILE_BUSY for (int turn = 0; turn < 2000; ++turn) clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void* in_thread(void* unused) {
  plain();
  return unused;
}
FRAME void threaded(void) {
  pthread_t thread;
  pthread_create(&thread, 0, in_thread, 0);
  pthread_join(thread, 0);
}

FRAME int compare(const void* left, const void* right) {
  spin();
  return 0;
}
FRAME void sort(void) { qsort((int[]){2, 1}, 2, sizeof(int), compare); }

#ifdef __GLIBC__
static ucontext_t scheduler, contexts[2];
FRAME void in_fiber(int index) {
  spin();
  swapcontext(&contexts[index], &scheduler);
}
FRAME void fibers(void) {
  for (int index = 0; index < 2; ++index) {
    getcontext(&contexts[index]);
    contexts[index].uc_stack = (stack_t){.ss_sp = malloc(65536), .ss_size = 65536};
    makecontext(&contexts[index], (void (*)(void))in_fiber, 1, index);
    swapcontext(&scheduler, &contexts[index]);
    plain();
  }
}
#endif

// deep FRAMES BYTES. Most pages of a large frame stay untouched.
FRAME void descend(int frames, int bytes) {
  volatile char* room = alloca(bytes);
  room[0] = 0;
  frames > 1 ? descend(frames - 1, bytes) : spin();
}
FRAME void deep(void) { descend(atoi(arguments[0]), atoi(arguments[1])); }

// jit [map]. Generated code with a frame pointer, as JITs make it.
FRAME void jit(void) {
#ifdef __aarch64__
  // stp, mov, blr x0, ldp, ret
  static const unsigned kCode[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
  static const char kCode[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";  // push, mov, call *%rdi, pop, ret
#endif
  char* code = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, kCode, sizeof(kCode));
  __builtin___clear_cache(code, code + sizeof(kCode));
  mprotect(code, 4096, PROT_READ | PROT_EXEC);
  if (arguments[0]) {
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE* map = fopen(path, "w");
    fprintf(map, "%lx 14 replaced\nnot a line\n%lx 14 Script::run file.js:3\n", (long)code, (long)code);
    fclose(map);
  }
  ((void (*)(void (*)(void)))code)(spin);
}

// load LIBRARY...
FRAME void load(void) {
  for (char** path = arguments; *path; ++path) {
    void* library = dlopen(*path, RTLD_NOW);
    void (*enter)(void (*)(void)) = dlsym(library, "enter");
    printf("%p\n", enter);
    enter(spin);
    dlclose(library);
  }
}

FRAME void in_child(void) { spin(); }
FRAME void forked(void) {
  if (fork() == 0) in_child(), _exit(0);
  wait(0);
}
// vforked COMMAND...
FRAME void vforked(void) {
  if (vfork() == 0) in_child(), execv(arguments[0], arguments);
  wait(0);
}
// replaced COMMAND...
FRAME void* replace(void* unused) {
  spin();
  execv(arguments[0], arguments);
  return unused;
}
FRAME void replaced(void) { replace(0); }
FRAME void replaced_by_thread(void) {
  pthread_t thread;
  pthread_create(&thread, 0, replace, 0);
  pthread_join(thread, 0);
}

FRAME void wait_for_line(void) {
  puts("ready");
  fflush(stdout);
  getchar();
}
FRAME void when_told(void) {
  wait_for_line();
  plain();
}
FRAME void twice(void) {
  plain();
  wait_for_line();
  plain();
}
FRAME void* outlive(void* main_thread) {
  pthread_join((pthread_t)main_thread, 0);
  when_told();
  exit(0);
}
FRAME void main_exits(void) {
  pthread_t thread;
  pthread_create(&thread, 0, outlive, (void*)pthread_self());
  pthread_exit(0);
}

// A second in all.
FRAME void naps(void) {
  for (int nap = 0; nap < 10; ++nap) nanosleep(&(struct timespec){.tv_nsec = 100000000}, 0);
}

FRAME void brief(void) {
  seconds = 0.05;
  plain();
}

// clang-format off
#define SHAPE(name) {#name, name}
static const struct { const char* name; void (*run)(void); } kShapes[] = {
    SHAPE(plain), SHAPE(realigned), SHAPE(give_up), SHAPE(signalled), SHAPE(alternate_stack),
    SHAPE(nested_signals), SHAPE(read_clock), SHAPE(threaded), SHAPE(sort), SHAPE(deep),
    SHAPE(jit), SHAPE(load), SHAPE(forked), SHAPE(vforked), SHAPE(replaced), SHAPE(replaced_by_thread),
    SHAPE(when_told), SHAPE(twice), SHAPE(main_exits), SHAPE(brief), SHAPE(naps),
#ifdef __GLIBC__
    SHAPE(fibers),
#endif
};
// clang-format on

int main(int argc, char** argv) {
  arguments = argv + 2;
  for (size_t i = 0; argc > 1 && i < sizeof(kShapes) / sizeof(kShapes[0]); ++i) {
    if (strcmp(argv[1], kShapes[i].name) != 0) continue;
    kShapes[i].run();
    return 0;
  }
  return 2;
}
