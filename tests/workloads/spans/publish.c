// Publishes a thread's span and the process's service, as an OpenTelemetry SDK does.
#define _GNU_SOURCE
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct thread_context {
  unsigned char trace[16], span[8], valid, flags, attribute_bytes[2];
};

__thread char padding[40] = {1};
__thread struct thread_context* volatile otel_thread_ctx_v1;
static __thread struct thread_context current;

// Every byte of an id has the given value. A span of 0 is published as not valid.
void enter_span(unsigned char trace, unsigned char span) {
  otel_thread_ctx_v1 = 0;
  __asm__ volatile("" ::: "memory");
  memset(current.trace, trace, sizeof(current.trace));
  memset(current.span, span, sizeof(current.span));
  current.valid = span != 0;
  __asm__ volatile("" ::: "memory");
  otel_thread_ctx_v1 = &current;
}

// Protocol Buffers: a resource with two attributes, each a key and a value that holds a string.
static const char payload[] =
    "\x0a\x34"
    "\x0a\x18\x0a\x0cservice.name\x12\x08\x0a\x06tiller"
    "\x0a\x18\x0a\x0ck8s.pod.name\x12\x08\x0a\x06victim";

void publish_service(void) {
  struct header {
    char signature[8];
    uint32_t version, size;
    uint64_t published_at;
    const char* payload;
  };
  const int file = memfd_create("OTEL_CTX", 0);
  if (ftruncate(file, sizeof(struct header)) != 0) return;
  struct header* header = mmap(0, sizeof(*header), PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
  *header = (struct header){"OTEL_CTX", 2, sizeof(payload) - 1, 1, payload};
}
