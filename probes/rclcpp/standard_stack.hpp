// The rclcpp stack, written the way applications are: default node options and callbacks.
#pragma once

#include <memory>
#include <rclcpp/rclcpp.hpp>

#include "rclcpp_stack.hpp"
#include "rosbench/probe.hpp"

namespace rosbench {

class StandardStack : public RclcppStack {
 public:
  using RclcppStack::RclcppStack;

  static Description description();

  std::unique_ptr<Publisher> advertise(Node& node, const EndpointRow& row) override;
  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t subscription) override;
};

}  // namespace rosbench
