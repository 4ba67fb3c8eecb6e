// The rcl stack: ROS 2's C layer with plain wait sets or the event queue, and no rclcpp.
#pragma once

#include <rcl/rcl.h>

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "handle.hpp"
#include "loop.hpp"
#include "rosbench/probe.hpp"

namespace rosbench {

class RclStack : public Stack {
 public:
  explicit RclStack(const Table& table);

  static Description description();

  void add_node(Node& node) override;
  std::unique_ptr<Publisher> advertise(Node& node, const EndpointRow& row) override;
  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t subscription) override;
  Logger logger(Node& node) override;
  Evidence evidence() const override;
  void add_timer(Node& node, std::size_t callback, Nanos first_due) override;
  void spin() override;
  void spin_now(Spin /*how*/) override { loops_.at(0)->spin_now(); }
  void stop() override;

 protected:
  const Home& home_of(const Node& node) const { return homes_.at(&node); }

 private:
  std::unique_ptr<Loop> make_loop();
  bool by_pointer(const TopicRow& topic) const { return table_.intra_process && topic.local; }

  const Table& table_;
  bool thread_per_node_;
  Handle<rcl_context_t> context_;
  Handle<rcl_clock_t> clock_;
  std::deque<Handle<rcl_node_t>> nodes_;
  std::deque<Inbox> inboxes_;
  std::deque<Timer> timers_;
  std::vector<std::unique_ptr<Loop>> loops_;
  std::map<const Node*, Home> homes_;
  std::map<std::string, LocalTopic> local_;
};

}  // namespace rosbench
