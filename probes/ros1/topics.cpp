#include "topics.hpp"

#include <geometry_msgs/Twist.h>
#include <nav_msgs/Odometry.h>
#include <nav_msgs/Path.h>
#include <sensor_msgs/Image.h>
#include <sensor_msgs/Imu.h>
#include <std_msgs/String.h>

#include <cstdint>
#include <optional>
#include <type_traits>

#include "rosbench/type_list.hpp"

namespace rosbench {
namespace {

struct StandardTypes {
  template <typename Visitor>
  static void for_each(const Visitor& visit) {
    visit("sensor_msgs/Image", TypeTag<sensor_msgs::Image>{});
    visit("sensor_msgs/Imu", TypeTag<sensor_msgs::Imu>{});
    visit("nav_msgs/Odometry", TypeTag<nav_msgs::Odometry>{});
    visit("nav_msgs/Path", TypeTag<nav_msgs::Path>{});
    visit("geometry_msgs/Twist", TypeTag<geometry_msgs::Twist>{});
    visit("std_msgs/String", TypeTag<std_msgs::String>{});
  }
};

template <typename T>
void fill(T& message, const TopicRow& topic, MessageId id) {
  if constexpr (std::is_same_v<T, geometry_msgs::Twist>) {
    message.linear.x = static_cast<double>(id);
  } else if constexpr (std::is_same_v<T, std_msgs::String>) {
    message.data = std::to_string(id);
  } else {
    message.header.stamp.sec = publisher_of(id);
    message.header.stamp.nsec = sequence_of(id);
    message.header.frame_id = "base_link";
  }
  if constexpr (std::is_same_v<T, sensor_msgs::Image>) {
    message.width = message.step = topic.width;
    message.height = topic.height;
    message.encoding = "mono8";
    message.data.assign(topic.bytes, kFillByte);
  }
}

template <typename T>
MessageId id_of(const T& message) {
  if constexpr (std::is_same_v<T, geometry_msgs::Twist>) {
    return static_cast<MessageId>(message.linear.x);
  } else if constexpr (std::is_same_v<T, std_msgs::String>) {
    return std::stoull(message.data);
  } else {
    return make_id(message.header.stamp.sec, message.header.stamp.nsec);
  }
}

template <typename T>
const void* buffer_of(const T& message) {
  if constexpr (std::is_same_v<T, sensor_msgs::Image>) {
    return message.data.data();
  } else {
    return &message;
  }
}

// It publishes by reference, so roscpp serializes for subscribers in this process too.
template <typename T>
class TypedPublisher : public Publisher {
 public:
  TypedPublisher(ros::NodeHandle& handle, const TopicRow& topic)
      : topic_(topic),
        publisher_(handle.advertise<T>(topic.name, topic.backlog(), topic.transient_local)) {}

  // A process has one link for all of its subscriptions to a topic.
  std::size_t matched() const override {
    const std::size_t links = publisher_.getNumSubscribers();
    return topic_.local && links > 0 ? SIZE_MAX : links;
  }

  const void* prepare(MessageId id) override {
    fill(prepared_.emplace(), topic_, id);
    return buffer_of(*prepared_);
  }

  void send() override {
    publisher_.publish(*prepared_);
    prepared_.reset();
  }

 private:
  const TopicRow& topic_;
  ros::Publisher publisher_;
  std::optional<T> prepared_;
};

template <typename T>
class TypedSubscription : public Endpoint {
 public:
  TypedSubscription(ros::NodeHandle& handle, Node& node, std::size_t index, bool tcp_nodelay) {
    const TopicRow& topic = node.row().subscriptions[index].topic;
    const auto deliver = [&node, index](const typename T::ConstPtr& message) {
      const std::shared_ptr<const void> owner(message.get(), [message](const void*) {});
      node.on_message(index, {id_of(*message), buffer_of(*message), false, owner});
    };
    subscriber_ = handle.subscribe<T>(topic.name, topic.backlog(), deliver, ros::VoidConstPtr(),
                                      ros::TransportHints().tcpNoDelay(tcp_nodelay));
  }

  // A process has one link for all of its publishers of a topic, so they cannot be counted here.
  // Each of them waits for this subscription.
  std::size_t matched() const override { return subscriber_.getNumPublishers() > 0 ? SIZE_MAX : 0; }

 private:
  ros::Subscriber subscriber_;
};

}  // namespace

std::vector<std::string> type_names() { return names_of<StandardTypes>(); }

std::unique_ptr<Publisher> make_publisher(ros::NodeHandle& handle, const TopicRow& topic) {
  return make_one_of<StandardTypes, Publisher, TypedPublisher>(topic.type, handle, topic);
}

std::unique_ptr<Endpoint> make_subscription(ros::NodeHandle& handle, Node& node, std::size_t index,
                                            bool tcp_nodelay) {
  return make_one_of<StandardTypes, Endpoint, TypedSubscription>(
      node.row().subscriptions[index].topic.type, handle, node, index, tcp_nodelay);
}

}  // namespace rosbench
