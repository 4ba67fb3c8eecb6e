#include "rosbench/clock.hpp"

namespace rosbench {

void burn_cpu(Nanos duration) {
  // Reading this clock is a system call; the inner loop keeps most of the time in user mode.
  constexpr int kStepsPerReading = 500;
  const Nanos end = now(CLOCK_THREAD_CPUTIME_ID) + duration;
  do {
    for (int step = 0; step < kStepsPerReading; ++step) {
      asm volatile("" : "+r"(step));
    }
  } while (now(CLOCK_THREAD_CPUTIME_ID) < end);
}

}  // namespace rosbench
