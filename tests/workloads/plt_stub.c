// Spends its time on the stub through which it calls labs. Some CPUs take no interrupt on a stub's one
// instruction, so its page is dropped before each call, and the samples are of the page fault.
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum { PAGE = 4096 };
static volatile long sink;

// With the next function's alignment, it has a page to itself.
__attribute__((noipa, aligned(PAGE), no_reorder)) void call_library(void) {
  uintptr_t stub;
  __asm__("lea labs@PLT(%%rip), %0" : "=r"(stub));
  while (clock() < CLOCKS_PER_SEC / 4) {
    for (int turn = 0; turn < 100; ++turn) {
      madvise((void*)(stub / PAGE * PAGE), PAGE, MADV_DONTNEED);
      sink = labs(turn);
    }
  }
}

__attribute__((aligned(PAGE), no_reorder, section(".text"))) int main(void) { call_library(); }
