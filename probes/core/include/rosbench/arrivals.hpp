// One event for each message, from a middleware that tells only how many are waiting.
#pragma once

#include <atomic>
#include <cstddef>

namespace rosbench {

class Arrivals {
 public:
  // How many of the waiting messages have no event yet. The caller posts that many.
  std::size_t announce(std::size_t waiting) {
    std::size_t pending = pending_;
    while (pending < waiting && !pending_.compare_exchange_weak(pending, waiting)) {
    }
    return pending < waiting ? waiting - pending : 0;
  }

  // For each event, before its take, so that a message which arrives meanwhile is announced.
  void serve() { --pending_; }

 private:
  std::atomic<std::size_t> pending_{0};
};

}  // namespace rosbench
