// Endpoints for fixed-size types, with a publisher for each way to come by a message.
#pragma once

#include <cstring>
#include <memory>
#include <optional>
#include <rclcpp/rclcpp.hpp>
#include <utility>

#include "../rclcpp/ends.hpp"
#include "../rclcpp/rclcpp_stack.hpp"
#include "rosbench/node.hpp"

namespace rosbench {

template <typename T>
class FixedPublisher : public RclcppPublisher<Publisher, rclcpp::Publisher<T>> {
 public:
  FixedPublisher(rclcpp::Node& node, const TopicRow& topic)
      : FixedPublisher::RclcppPublisher(node.create_publisher<T>(topic.name, rclcpp_qos(topic))) {}

 protected:
  static const void* fill(T& message, MessageId id) {
    message.id = id;
    std::memset(message.data.data(), kFillByte, sizeof(message.data));
    return &message;
  }
};

template <typename T>
class HeapPublisher : public FixedPublisher<T> {
 public:
  using FixedPublisher<T>::FixedPublisher;

  // Not zeroed first, so that every byte is written once, as in a loan.
  const void* prepare(MessageId id) override {
    message_ = std::make_unique<T>(rosidl_runtime_cpp::MessageInitialization::SKIP);
    return this->fill(*message_, id);
  }

  void send() override { this->publisher().publish(std::move(message_)); }

 private:
  std::unique_ptr<T> message_;
};

// publish() has copied the message when it returns, so a pool of one never runs out.
template <typename T>
class PreallocatedPublisher : public FixedPublisher<T> {
 public:
  PreallocatedPublisher(rclcpp::Node& node, const TopicRow& topic, std::shared_ptr<T> message)
      : FixedPublisher<T>(node, topic), message_(std::move(message)) {}

  const void* prepare(MessageId id) override { return this->fill(*message_, id); }
  void send() override { this->publisher().publish(*message_); }

 private:
  std::shared_ptr<T> message_;
};

// Where the middleware cannot loan, rclcpp uses the heap. The recorded address gives that away.
template <typename T>
class LoaningPublisher : public FixedPublisher<T> {
 public:
  using FixedPublisher<T>::FixedPublisher;

  const void* prepare(MessageId id) override {
    loan_.emplace(this->publisher().borrow_loaned_message());
    return this->fill(loan_->get(), id);
  }

  void send() override {
    this->publisher().publish(std::move(*loan_));
    loan_.reset();
  }

 private:
  std::optional<rclcpp::LoanedMessage<T>> loan_;
};

template <typename T>
using MemoryStrategy = rclcpp::message_memory_strategy::MessageMemoryStrategy<T>;

// Takes every message into the same one. rclcpp's own pool constructs a message anew for each
// take, which zeroes all of it.
template <typename T>
class PreallocatedStrategy : public MemoryStrategy<T> {
 public:
  explicit PreallocatedStrategy(std::shared_ptr<T> message) : message_(std::move(message)) {}

  std::shared_ptr<T> borrow_message() override { return message_; }

 private:
  std::shared_ptr<T> message_;
};

// The executor takes a loan in place of the strategy's message if ROS_DISABLE_LOANED_MESSAGES is 0.
template <typename T>
class FixedSubscription : public RclcppSubscription {
 public:
  FixedSubscription(rclcpp::Node& ros_node, Node& node, std::size_t index,
                    std::shared_ptr<MemoryStrategy<T>> strategy) {
    const TopicRow& topic = node.row().subscriptions[index].topic;
    hold(ros_node.create_subscription<T>(
        topic.name, rclcpp_qos(topic),
        [&node, index](std::shared_ptr<const T> message) {
          node.on_message(index, {message->id, message.get(), false, std::move(message)});
        },
        rclcpp::SubscriptionOptions(), std::move(strategy)));
  }
};

}  // namespace rosbench
