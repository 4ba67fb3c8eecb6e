// What the floors share: one thread, which runs the timers until it is stopped.
#pragma once

#include <atomic>
#include <cstddef>

#include "rosbench/probe.hpp"
#include "timers.hpp"

namespace rosbench {

class FloorStack : public Stack {
 public:
  void add_timer(Node& node, std::size_t callback, Nanos first_due) final {
    timers_.add(node, callback, first_due);
  }

  void stop() final {
    stopped_ = true;
    wake();
  }

 protected:
  Timers& timers() { return timers_; }
  bool stopped() const { return stopped_; }

 private:
  // Ends the wait in spin(), from another thread.
  virtual void wake() = 0;

  Timers timers_;
  std::atomic<bool> stopped_{false};
};

}  // namespace rosbench
