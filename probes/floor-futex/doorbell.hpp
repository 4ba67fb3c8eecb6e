// What a process sleeps on, in memory that its publishers share.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstdint>

#include "../floor/posix.hpp"
#include "../floor/timers.hpp"

namespace rosbench {

// Only the sleeper clears `asleep_`, so a process that dies while ringing silences no other.
class Doorbell {
 public:
  // Call it after the store that makes work. It makes no system call if the owner is awake.
  void ring() {
    if (asleep_) {
      ++rings_;
      syscall(SYS_futex, &rings_, FUTEX_WAKE, 1, nullptr, nullptr, 0);
    }
  }

  // Sleeps until a ring or the deadline, unless there is work. It may return early.
  template <typename HasWork>
  void wait(Nanos deadline, const HasWork& has_work) {
    const std::uint32_t seen = rings_;
    asleep_ = true;
    if (!has_work()) {
      const timespec until = to_timespec(deadline);
      syscall(SYS_futex, &rings_, FUTEX_WAIT_BITSET, seen,
              deadline == kNoDeadline ? nullptr : &until, nullptr, FUTEX_BITSET_MATCH_ANY);
    }
    asleep_ = false;
  }

 private:
  std::atomic<std::uint32_t> rings_{0};
  std::atomic<bool> asleep_{false};
};

}  // namespace rosbench
