// The rcl stack for a node that plays a bag: it publishes a tape's bytes at the tape's times.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "rcl_stack.hpp"

namespace rosbench {

class PlayingStack : public RclStack {
 public:
  explicit PlayingStack(const Table& table) : RclStack(table), tape_(table.tape) {}

  std::unique_ptr<Publisher> advertise(Node& node, const EndpointRow& row) override;
  // Its timers only describe the bag's rates, and all are due when the tape starts.
  void add_timer(Node& node, std::size_t callback, Nanos first_due) override;
  void spin() override;
  void stop() override { stopped_ = true; }

 private:
  // False if it was stopped first.
  bool sleep_until(Nanos time) const;

  std::string tape_;
  std::vector<const rcl_publisher_t*> publishers_;
  Node* node_ = nullptr;
  Nanos start_ = 0;
  std::atomic<bool> stopped_{false};
};

}  // namespace rosbench
