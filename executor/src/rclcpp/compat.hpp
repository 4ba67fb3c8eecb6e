// Where rclcpp differs between Humble and Jazzy.
#pragma once

#include <rclcpp/version.h>

#include <functional>
#include <memory>
#include <mutex>
#include <rclcpp/rclcpp.hpp>
#include <utility>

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
inline void listen(QosEvent& event, std::function<void(std::size_t)> listener) {
  event.set_on_ready_callback(
      [post = std::move(listener)](std::size_t count, int /*id*/) { post(count); });
}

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
// Humble's set_on_ready_callback reports what is already pending through a function of the wrong
// type, which reads its id from a wild pointer. This does the same job with the right type.
inline void listen(QosEvent& event, std::function<void(std::size_t)> listener) {
  struct Inside : QosEvent {
    using QosEvent::callback_mutex_;
    using QosEvent::on_new_event_callback_;
    using QosEvent::set_on_new_event_callback;
  };
  const auto set = &Inside::set_on_new_event_callback;
  const auto call = [](const void* function, std::size_t count) {
    (*static_cast<const std::function<void(std::size_t)>*>(function))(count);
  };
  const std::lock_guard lock(event.*&Inside::callback_mutex_);
  (event.*set)(nullptr, nullptr);
  auto& stored = event.*&Inside::on_new_event_callback_;
  stored = std::move(listener);
  (event.*set)(call, &stored);
}

#endif

}  // namespace event_queue_executor::compat
