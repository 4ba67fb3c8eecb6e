// The one clock that the harness and every probe share.
#pragma once

#include <cstdint>
#include <ctime>

namespace rosbench {

using Nanos = std::int64_t;

constexpr Nanos kNanosPerSecond = 1'000'000'000;

inline Nanos now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kNanosPerSecond + time.tv_nsec;
}

// The latest point of a schedule that has passed. Missed periods are skipped, as ROS timers do.
constexpr Nanos latest_due(Nanos oldest_due, Nanos period, Nanos time) {
  return time - (time - oldest_due) % period;
}

// Keeps the calling thread busy until it has used `duration` of CPU time.
void burn_cpu(Nanos duration);

}  // namespace rosbench
