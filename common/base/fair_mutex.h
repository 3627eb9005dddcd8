#pragma once

#include <mutex>

namespace podprof {

// A thread that unlocks it cannot take it again ahead of one that is waiting. With std::mutex it can, for
// ever.
class FairMutex {
 public:
  void lock() {
    const std::lock_guard turn(next_);
    held_.lock();
  }
  void unlock() { held_.unlock(); }

 private:
  std::mutex next_;  // is held by the thread that comes next
  std::mutex held_;
};

}  // namespace podprof
