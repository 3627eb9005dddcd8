// waits SCENE [FOLDER]: threads that wait in known ways, until standard input ends. Prints a line once they
// have started.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "workload.h"

__attribute__((always_inline)) inline void sleep_micros(long micros) {
  const timespec length{micros / 1'000'000, micros % 1'000'000 * 1000};
  nanosleep(&length, nullptr);
  keep_frame();
}

FRAME void sleep_for_ever() { sleep_micros(3'600'000'000); }
FRAME void nap_a_second() { sleep_micros(1'000'000); }
FRAME void nap_long() { sleep_micros(9000); }
FRAME void nap_short() { sleep_micros(3000); }
FRAME void hold_lock() { sleep_micros(50'000); }
FRAME void burn(uint64_t turns){SPIN(turns)}

FRAME void wait_for_lock(std::mutex& mutex) {
  const std::lock_guard lock(mutex);
  keep_frame();
}

FRAME void wait_for_socket(int socket) {
  char byte = 0;
  if (read(socket, &byte, 1) != 1) _exit(1);
}

FRAME void wait_for_disk(int file) {
  static const std::array<char, 4096> kBlock{};
  if (pwrite(file, kBlock.data(), kBlock.size(), 0) < 0 || fsync(file) != 0) _exit(1);
}

// The same system call at the same depth as the busy wait, so that only the callers tell them apart.
FRAME void wait_rarely(int socket) {
  char byte = 0;
  if (read(socket, &byte, 1) != 1) _exit(1);
}

void send_byte(int socket) {
  if (write(socket, "", 1) != 1) _exit(1);
}

std::array<int, 2> socket_pair() {
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  return ends;
}

template <typename Body>
void repeat_on_thread(const char* name, Body body) {
  std::thread([=] {
    pthread_setname_np(pthread_self(), name);
    while (true) body();
  }).detach();
}

void start_mixed(const std::string& folder) {
  static std::mutex mutex;
  repeat_on_thread("holder", [] {
    {
      const std::lock_guard lock(mutex);
      hold_lock();
    }
    nap_short();
  });
  repeat_on_thread("locker", [] {
    wait_for_lock(mutex);
    burn(200'000);
  });
  const std::array<int, 2> ends = socket_pair();
  repeat_on_thread("timers", [=] {
    nap_long();
    nap_short();
    send_byte(ends[0]);
  });
  repeat_on_thread("socket", [=] { wait_for_socket(ends[1]); });
  const int file = open((folder + "/written").c_str(), O_WRONLY | O_CREAT, 0600);
  repeat_on_thread("disk", [=] { wait_for_disk(file); });
}

// Tens of thousands of short waits, and then one of half a second, after which it prints when that began.
void start_ping_pong() {
  constexpr int kRounds = 20'000;
  const std::array<int, 2> ends = socket_pair();
  repeat_on_thread("ping", [=] {
    for (int round = 0; round < kRounds; ++round) {
      send_byte(ends[0]);
      wait_for_socket(ends[0]);
    }
    const double began = seconds_on(CLOCK_MONOTONIC);
    wait_rarely(ends[0]);
    std::printf("%f\n", began);
    std::fflush(stdout);
  });
  repeat_on_thread("pong", [=] {
    for (int round = 0; round < kRounds; ++round) {
      wait_for_socket(ends[1]);
      send_byte(ends[1]);
    }
    sleep_micros(500'000);
    send_byte(ends[1]);
  });
}

// Burns in the first 200 ms of each second on the wall clock.
void burst() {
  const double now = seconds_on(CLOCK_REALTIME);
  const double phase = now - static_cast<double>(static_cast<int64_t>(now));
  if (phase < 0.2) {
    burn(50'000);
  } else {
    sleep_micros(static_cast<long>((1 - phase) * 1e6));
  }
}

int main(int argc, char** argv) {
  const std::string scene = argc > 1 ? argv[1] : "";
  if (scene == "sleepers" || scene == "nappers") {
    const auto count = static_cast<int>(number_argument(argc, argv, 2, 10));
    for (int i = 0; i < count; ++i)
      repeat_on_thread("sleeper", scene == "nappers" ? nap_a_second : sleep_for_ever);
  }
  if (scene == "mixed") start_mixed(argc > 2 ? argv[2] : ".");
  if (scene == "burner") repeat_on_thread("burner", [] { burn(1'000'000); });
  if (scene == "ping-pong") start_ping_pong();
  if (scene == "bursts") repeat_on_thread("bursts", burst);
  sleep_micros(100'000);
  std::printf("started\n");
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
  _exit(0);
}
