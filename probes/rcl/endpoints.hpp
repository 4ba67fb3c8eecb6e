// Publishers and subscriptions on rcl: through the middleware, or by pointer inside the process.
#pragma once

#include <rcl/rcl.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "handle.hpp"
#include "loop.hpp"
#include "rosbench/messages.hpp"
#include "rosbench/qos_watch.hpp"

namespace rosbench {

template <typename T>
class MiddlewarePublisher : public PreparingPublisher<T>, public RclPublisher {
 public:
  MiddlewarePublisher(rcl_node_t& node, const TopicRow& topic)
      : PreparingPublisher<T>(topic),
        handle_(
            "creating a publisher", rcl_get_zero_initialized_publisher(),
            [&](auto* publisher) {
              auto options = rcl_publisher_get_default_options();
              options.qos = qos_of(topic);
              return rcl_publisher_init(publisher, &node, this->type().type_support(),
                                        topic.name.c_str(), &options);
            },
            [&node](auto* publisher) { return rcl_publisher_fini(publisher, &node); }) {}

  std::size_t matched() const override {
    std::size_t count = 0;
    check(rcl_publisher_get_subscription_count(handle_.get(), &count), "counting subscriptions");
    return count;
  }

  QosWatch watch_qos() const override { return qos_watch_of(*handle_.get()); }

  void send() override {
    check(rcl_publish(handle_.get(), this->take_prepared().get(), nullptr), "publishing");
  }

  const rcl_publisher_t* handle() const override { return handle_.get(); }

 private:
  Handle<rcl_publisher_t> handle_;
};

template <typename T>
class MiddlewareReader : public Endpoint {
 public:
  MiddlewareReader(const Home& home, Node& node, std::size_t index)
      : node_(node),
        index_(index),
        type_(node.row().subscriptions[index].topic),
        handle_(
            "creating a subscription", rcl_get_zero_initialized_subscription(),
            [&](auto* subscription) {
              const TopicRow& topic = node.row().subscriptions[index].topic;
              auto options = rcl_subscription_get_default_options();
              options.qos = qos_of(topic);
              return rcl_subscription_init(subscription, &home.ros_node, type_.type_support(),
                                           topic.name.c_str(), &options);
            },
            [&ros_node = home.ros_node](auto* subscription) {
              return rcl_subscription_fini(subscription, &ros_node);
            }),
        registration_(home.loop.add(node, *handle_.get(), [this] { return take(); })) {}

  std::size_t matched() const override {
    std::size_t count = 0;
    check(rcl_subscription_get_publisher_count(handle_.get(), &count), "counting publishers");
    return count;
  }

  QosWatch watch_qos() const override { return qos_watch_of(*handle_.get()); }

 private:
  bool take() {
    auto message = type_.blank();
    if (!took(rcl_take(handle_.get(), message.get(), nullptr, nullptr),
              RCL_RET_SUBSCRIPTION_TAKE_FAILED)) {
      return false;
    }
    node_.on_message(index_, type_.received(std::move(message), false, nullptr));
    return true;
  }

  Node& node_;
  std::size_t index_;
  MessageType<T> type_;
  Handle<rcl_subscription_t> handle_;
  Registration registration_;
};

template <typename T>
class LocalPublisher : public PreparingPublisher<T> {
 public:
  LocalPublisher(LocalTopic& local, const TopicRow& topic)
      : PreparingPublisher<T>(topic), local_(local) {
    ++local.publishers;
  }

  std::size_t matched() const override { return local_.inboxes.size(); }

  void send() override {
    const Message message = this->type().received(this->take_prepared(), true,
                                                  local_.inboxes.empty() ? nullptr : this->pool());
    for (Inbox* inbox : local_.inboxes) {
      inbox->post(message);
    }
  }

 private:
  const LocalTopic& local_;
};

class LocalSubscription : public Endpoint {
 public:
  LocalSubscription(LocalTopic& local, Inbox& inbox) : local_(local) {
    local.inboxes.push_back(&inbox);
  }

  std::size_t matched() const override { return local_.publishers; }

 private:
  const LocalTopic& local_;
};

}  // namespace rosbench
