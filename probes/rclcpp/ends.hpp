// The part of an rclcpp publisher or subscription that is the same whatever it carries.
#pragma once

#include <cstddef>
#include <memory>
#include <rclcpp/rclcpp.hpp>
#include <utility>

#include "rosbench/endpoint.hpp"
#include "rosbench/qos_watch.hpp"

namespace rosbench {

// `arguments` are the Base's.
template <typename Base, typename Handle>
class RclcppPublisher : public Base {
 public:
  template <typename... Arguments>
  explicit RclcppPublisher(std::shared_ptr<Handle> publisher, const Arguments&... arguments)
      : Base(arguments...), publisher_(std::move(publisher)) {}

  std::size_t matched() const override { return publisher_->get_subscription_count(); }
  QosWatch watch_qos() const override { return qos_watch_of(*publisher_->get_publisher_handle()); }

 protected:
  Handle& publisher() { return *publisher_; }

 private:
  std::shared_ptr<Handle> publisher_;
};

class RclcppSubscription : public Endpoint {
 public:
  std::size_t matched() const override { return subscription_->get_publisher_count(); }
  QosWatch watch_qos() const override {
    return qos_watch_of(*subscription_->get_subscription_handle());
  }

 protected:
  void hold(rclcpp::SubscriptionBase::SharedPtr subscription) {
    subscription_ = std::move(subscription);
  }

 private:
  rclcpp::SubscriptionBase::SharedPtr subscription_;
};

}  // namespace rosbench
