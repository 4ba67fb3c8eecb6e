// Ties one rclcpp entity to the engine.
#pragma once

#include <functional>
#include <memory>
#include <rclcpp/experimental/subscription_intra_process_base.hpp>
#include <rclcpp/rclcpp.hpp>

#include "event_queue_executor/rcl/engine.hpp"

namespace event_queue_executor {

using IntraProcess = rclcpp::experimental::SubscriptionIntraProcessBase;

// It never keeps its entity alive. Destroying it unties the entity, if that still exists.
class Binding {
 public:
  explicit Binding(std::function<void()> untie) : untie_(std::move(untie)) {}
  ~Binding();
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;

 private:
  std::function<void()> untie_;
};

struct BindingSite {
  Engine& engine;
  Exclusion exclusion;
  Task& tidy_up;  // posted when an entity turns out to be gone
};

std::unique_ptr<Binding> bind(const BindingSite& site,
                              const rclcpp::SubscriptionBase::SharedPtr& subscription);
std::unique_ptr<Binding> bind(const BindingSite& site, const IntraProcess::SharedPtr& subscription);
std::unique_ptr<Binding> bind(const BindingSite& site,
                              const rclcpp::ServiceBase::SharedPtr& service);
std::unique_ptr<Binding> bind(const BindingSite& site, const rclcpp::ClientBase::SharedPtr& client);
std::unique_ptr<Binding> bind(const BindingSite& site, const rclcpp::TimerBase::SharedPtr& timer);
std::unique_ptr<Binding> bind(const BindingSite& site, const rclcpp::Waitable::SharedPtr& waitable);

}  // namespace event_queue_executor
