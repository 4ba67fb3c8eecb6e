// Where rclcpp differs between Humble and Jazzy.
#pragma once

#include <rclcpp/version.h>

#include <memory>
#include <rclcpp/rclcpp.hpp>

namespace event_queue_executor::compat {

inline rclcpp::GuardCondition& guard(rclcpp::GuardCondition& condition) { return condition; }
inline rclcpp::GuardCondition& guard(const rclcpp::GuardCondition::SharedPtr& condition) {
  return *condition;
}

#if RCLCPP_VERSION_GTE(28, 0, 0)

inline rclcpp::GuardCondition::SharedPtr notifier(rclcpp::CallbackGroup& group,
                                                  const rclcpp::Context::SharedPtr& /*context*/) {
  return group.get_notify_guard_condition();
}
inline rclcpp::GuardCondition& notifier(rclcpp::node_interfaces::NodeBaseInterface& node) {
  return *node.get_shared_notify_guard_condition();
}
inline bool fire(rclcpp::TimerBase& timer) {
  const std::shared_ptr<void> call = timer.call();
  if (call) {
    timer.execute_callback(call);
  }
  return call != nullptr;
}
inline rcl_wait_set_t& wait_set(rcl_wait_set_t& set) { return set; }

using QosEvent = rclcpp::EventHandlerBase;

#else

inline rclcpp::GuardCondition::SharedPtr notifier(rclcpp::CallbackGroup& group,
                                                  const rclcpp::Context::SharedPtr& context) {
  return group.get_notify_guard_condition(context);
}
inline rclcpp::GuardCondition& notifier(rclcpp::node_interfaces::NodeBaseInterface& node) {
  return node.get_notify_guard_condition();
}
inline bool fire(rclcpp::TimerBase& timer) {
  const bool called = timer.call();
  if (called) {
    timer.execute_callback();
  }
  return called;
}
inline rcl_wait_set_t* wait_set(rcl_wait_set_t& set) { return &set; }

using QosEvent = rclcpp::QOSEventHandlerBase;

#endif

}  // namespace event_queue_executor::compat
