// What every test here shares. Waits are generous, and no test asserts how fast anything is.
#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <future>
#include <string>
#include <thread>
#include <utility>

namespace event_queue_executor {

using namespace std::chrono_literals;  // NOLINT(google-global-names-in-headers)

inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

// Long enough for something that should not happen to have happened.
inline void settle() { std::this_thread::sleep_for(100ms); }

// Keeps the tests off the LAN, and returns a ROS namespace that no other test uses.
inline std::string isolate() {
  static int count = 0;
  if (count == 0) {
    setenv("ROS_LOCALHOST_ONLY", "1", 1);  // NOLINT(concurrency-mt-unsafe)
  }
  return "/test_" + std::to_string(getpid()) + "_" + std::to_string(count++);
}

// Does something over and over on a thread of its own, for as long as it exists.
class Flood {
 public:
  explicit Flood(std::function<void()> step)
      : thread_([this, step = std::move(step)] {
          while (!ended_) {
            step();
          }
        }) {}
  ~Flood() {
    ended_ = true;
    thread_.join();
  }
  Flood(const Flood&) = delete;
  Flood& operator=(const Flood&) = delete;

 private:
  std::atomic<bool> ended_{false};
  std::thread thread_;
};

// Holds a callback until the test lets it go.
class Gate {
 public:
  void pass() {
    ++arrivals_;
    opened_.wait();
  }
  bool reached() {
    return eventually([this] { return arrivals_ > 0; });
  }
  void open() { promise_.set_value(); }

 private:
  std::promise<void> promise_;
  std::shared_future<void> opened_ = promise_.get_future();
  std::atomic<int> arrivals_{0};
};

}  // namespace event_queue_executor
