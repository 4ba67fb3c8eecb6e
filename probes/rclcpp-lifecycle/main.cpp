// A managed node with default options and empty callbacks, which triggers its own transitions.
#include <rmw/rmw.h>

#include <cstdint>
#include <lifecycle_msgs/msg/state.hpp>
#include <lifecycle_msgs/msg/transition.hpp>
#include <rclcpp/rclcpp.hpp>
#include <rclcpp_lifecycle/lifecycle_node.hpp>
#include <stdexcept>
#include <string>

#include "rosbench/once.hpp"

namespace rosbench {
namespace {

using lifecycle_msgs::msg::State;
using lifecycle_msgs::msg::Transition;

// Enough that the median is of warm transitions. The first cycle is reported apart as well.
constexpr int kCycles = 10;

Stamps go_through_states(const Table& table) {
  rclcpp_lifecycle::LifecycleNode node(table.nodes.at(0).name, table.ros_namespace);
  Stamps stamps;
  stamps.created_ns = now();
  const auto time = [&](const std::string& name, std::uint8_t transition, std::uint8_t goal) {
    const Nanos began = now();
    const rclcpp_lifecycle::State& reached = node.trigger_transition(transition);
    const Nanos ended = now();
    if (reached.id() != goal) {
      throw std::runtime_error(name + " left the node " + reached.label());
    }
    stamps.transitions_ns[name].push_back(ended - began);
  };
  for (int cycle = 0; cycle < kCycles; ++cycle) {
    time("configure", Transition::TRANSITION_CONFIGURE, State::PRIMARY_STATE_INACTIVE);
    time("activate", Transition::TRANSITION_ACTIVATE, State::PRIMARY_STATE_ACTIVE);
    time("deactivate", Transition::TRANSITION_DEACTIVATE, State::PRIMARY_STATE_INACTIVE);
    time("cleanup", Transition::TRANSITION_CLEANUP, State::PRIMARY_STATE_UNCONFIGURED);
  }
  time("shutdown", Transition::TRANSITION_UNCONFIGURED_SHUTDOWN, State::PRIMARY_STATE_FINALIZED);
  stamps.event_ns = now();
  stamps.evidence = {{"rmw", rmw_get_implementation_identifier()}};
  return stamps;
}

Stamps live(const Table& table) {
  if (table.exit_on != Exit::kLifecycle) {
    throw std::invalid_argument("exit_on: must be lifecycle");
  }
  rclcpp::init(0, nullptr, rclcpp::InitOptions(), rclcpp::SignalHandlerOptions::None);
  Stamps stamps = go_through_states(table);
  rclcpp::shutdown();
  return stamps;
}

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  return rosbench::once_main(argc, argv, {"rclcpp-lifecycle", {"per-node"}, {}, {}},
                             rosbench::live);
}
