#include "watchdog.hpp"

#include <sys/socket.h>

namespace rosbench {

namespace {

// An overdue call may still be at the master, and have no socket yet.
constexpr std::chrono::milliseconds kLookAgain{2};

}  // namespace

Watchdog::Watchdog(Nanos timeout) : timeout_(timeout), thread_([this] { watch(); }) {}

Watchdog::~Watchdog() {
  cancel();
  thread_.join();
}

bool Watchdog::begin_call() {
  const std::lock_guard lock(mutex_);
  if (!cancelled_) {
    deadline_ = Clock::now() + timeout_;
  }
  return !cancelled_;
}

void Watchdog::end_call() {
  const std::lock_guard lock(mutex_);
  deadline_.reset();
}

void Watchdog::cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  changed_.notify_one();
}

void Watchdog::watch() {
  std::unique_lock lock(mutex_);
  while (deadline_ || !cancelled_) {
    const Clock::time_point time = Clock::now();
    if (deadline_ && (cancelled_ || time >= *deadline_)) {
      if (const int socket = socket_.exchange(kNoSocket); socket != kNoSocket) {
        shutdown(socket, SHUT_RDWR);
      }
      changed_.wait_for(lock, kLookAgain);
    } else {
      changed_.wait_until(lock, deadline_.value_or(time + timeout_));
    }
  }
}

}  // namespace rosbench
