// Linked into sanitized programs, so that the settings reach pods too.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the sanitizers' interface

// The usual 256 MiB of freed memory would count against the agent's limit.
extern "C" const char* __asan_default_options() { return "quarantine_size_mb=32"; }
extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1"; }

// Debian's libcpprest and libstdc++ are not instrumented, so TSan misses their counting of references, to
// tasks and to exceptions.
// The replay test raises its signal itself, so its handler interrupts no allocation.
extern "C" const char* __tsan_default_suppressions() {
  return "race:pplx::details::_RefCounter::_Release\nrace:asio_context::~asio_context\n"
         "race:http_exception::~http_exception\nrace:exception_ptr::_M_release\n"
         "signal:replay_test.cc\n";
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
