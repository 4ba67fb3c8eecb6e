// A timeout for one client's calls, which in roscpp block and have none.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "rosbench/clock.hpp"
#include "sockets.hpp"

namespace rosbench {

// It shuts down the socket of a call that is overdue, and roscpp then fails the call. A call never
// wakes its thread, which looks once a timeout.
class Watchdog {
 public:
  explicit Watchdog(Nanos timeout);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  // The client keeps this at the socket of its connection.
  std::atomic<int>& socket() { return socket_; }

  // Around each call. The first is false once cancelled, and the call is then not to be made.
  bool begin_call();
  void end_call();

  // From any thread: ends the call in progress.
  void cancel();

 private:
  using Clock = std::chrono::steady_clock;

  void watch();

  std::chrono::nanoseconds timeout_;
  std::atomic<int> socket_{kNoSocket};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Clock::time_point> deadline_;  // of the call in progress
  bool cancelled_ = false;
  std::thread thread_;
};

}  // namespace rosbench
