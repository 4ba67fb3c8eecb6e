// Ties one rclcpp entity to the engine.
#pragma once

#include <functional>
#include <memory>
#include <rclcpp/experimental/subscription_intra_process_base.hpp>
#include <rclcpp/rclcpp.hpp>

#include "event_queue_executor/rcl/engine.hpp"
#include "loans.hpp"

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
  Loans& loans;
  Exclusion exclusion;
  Task& tidy_up;  // posted when an entity turns out to be gone
  rclcpp::CallbackGroup::WeakPtr group;
  rclcpp::node_interfaces::NodeBaseInterface::WeakPtr node;
};

// A task's weak reference to its entity. As with rclcpp's executors, an entity is never run once
// its callback group or its node is gone, whatever events it had by then.
template <typename Entity>
class Member {
 public:
  Member(const BindingSite& site, const std::shared_ptr<Entity>& entity)
      : entity_(entity), group_(site.group), node_(site.node) {}

  bool expired() const { return entity_.expired() || orphaned(); }
  std::shared_ptr<Entity> lock() const { return orphaned() ? nullptr : entity_.lock(); }

 private:
  bool orphaned() const { return group_.expired() || node_.expired(); }

  std::weak_ptr<Entity> entity_;
  std::weak_ptr<void> group_;
  std::weak_ptr<void> node_;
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
