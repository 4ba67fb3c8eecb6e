// The standard message types that the ROS 2 probes send: how each is filled and where its id goes.
#pragma once

#include <cstdlib>
#include <geometry_msgs/msg/twist.hpp>
#include <memory>
#include <nav_msgs/msg/odometry.hpp>
#include <nav_msgs/msg/path.hpp>
#include <sensor_msgs/msg/image.hpp>
#include <sensor_msgs/msg/imu.hpp>
#include <std_msgs/msg/string.hpp>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "rosbench/message.hpp"
#include "rosbench/node.hpp"
#include "rosbench/pool.hpp"
#include "rosbench/table.hpp"

namespace rosbench {

template <typename T>
struct TypeTag {
  using Type = T;
};

template <typename Visitor>
void for_each_type(Visitor&& visit) {
  visit("sensor_msgs/Image", TypeTag<sensor_msgs::msg::Image>{});
  visit("sensor_msgs/Imu", TypeTag<sensor_msgs::msg::Imu>{});
  visit("nav_msgs/Odometry", TypeTag<nav_msgs::msg::Odometry>{});
  visit("nav_msgs/Path", TypeTag<nav_msgs::msg::Path>{});
  visit("geometry_msgs/Twist", TypeTag<geometry_msgs::msg::Twist>{});
  visit("std_msgs/String", TypeTag<std_msgs::msg::String>{});
}

inline std::vector<std::string> type_names() {
  std::vector<std::string> names;
  for_each_type([&](const char* name, auto /*tag*/) { names.emplace_back(name); });
  return names;
}

// Builds an Implementation<T> for the T that `type` names.
template <typename Base, template <typename> class Implementation, typename... Arguments>
std::unique_ptr<Base> make_typed(const std::string& type, Arguments&... arguments) {
  std::unique_ptr<Base> made;
  for_each_type([&](const char* name, auto tag) {
    if (type == name) {
      made = std::make_unique<Implementation<typename decltype(tag)::Type>>(arguments...);
    }
  });
  if (!made) {
    throw std::invalid_argument("unknown message type " + type);
  }
  return made;
}

// A new message with its id set and every byte of its payload written, into `used` if that fits.
template <typename T>
std::unique_ptr<T> new_message(const TopicRow& topic, MessageId id, Buffer&& used) {
  auto message = std::make_unique<T>();
  if constexpr (std::is_same_v<T, geometry_msgs::msg::Twist>) {
    // Exact for fewer than 2^21 publishers. A real node would take it for a speed.
    message->linear.x = topic.real_stamps ? 0 : static_cast<double>(id);
  } else if constexpr (std::is_same_v<T, std_msgs::msg::String>) {
    message->data = std::to_string(id);
  } else {
    message->header.stamp.sec = static_cast<std::int32_t>(publisher_of(id));
    message->header.stamp.nanosec = sequence_of(id);
    message->header.frame_id = "base_link";
  }
  if constexpr (std::is_same_v<T, sensor_msgs::msg::Image>) {
    message->width = message->step = topic.width;
    message->height = topic.height;
    message->encoding = "mono8";
    message->data = std::move(used);
    message->data.assign(topic.bytes, kFillByte);
  }
  return message;
}

template <typename T>
MessageId id_of(const T& message) {
  if constexpr (std::is_same_v<T, geometry_msgs::msg::Twist>) {
    const double value = message.linear.x;  // a real node may have put anything there
    return value >= 0 && value < 0x1p53 ? static_cast<MessageId>(value) : 0;
  } else if constexpr (std::is_same_v<T, std_msgs::msg::String>) {
    return std::strtoull(message.data.c_str(), nullptr, 10);
  } else {
    const auto& stamp = message.header.stamp;
    return make_id(static_cast<std::uint32_t>(stamp.sec), stamp.nanosec);
  }
}

template <typename T>
const void* buffer_of(const T& message) {
  if constexpr (std::is_same_v<T, sensor_msgs::msg::Image>) {
    return message.data.data();
  } else {
    return &message;
  }
}

template <typename T>
Message received(std::shared_ptr<const T> message, bool intra_process, Pool* pool = nullptr) {
  if constexpr (std::is_same_v<T, sensor_msgs::msg::Image>) {
    if (pool != nullptr) {
      pool->hand_back({message, &message->data});
    }
  }
  return {id_of(*message), buffer_of(*message), intra_process, std::move(message)};
}

// The half of a publisher that is the same on every ROS 2 stack.
template <typename T>
class PreparingPublisher : public Publisher {
 public:
  explicit PreparingPublisher(const TopicRow& topic) : topic_(topic), pool_(pool_of(topic)) {}

  const void* prepare(MessageId id) override {
    Buffer used = pool_ != nullptr ? pool_->reclaim() : Buffer();
    reused_ = !used.empty();
    prepared_ = new_message<T>(topic_, id, std::move(used));
    return buffer_of(*prepared_);
  }

  bool reused() const override { return reused_; }

 protected:
  Pool* pool() const { return pool_; }
  std::unique_ptr<T> take_prepared() { return std::move(prepared_); }

 private:
  const TopicRow& topic_;
  Pool* pool_;
  bool reused_ = false;
  std::unique_ptr<T> prepared_;
};

}  // namespace rosbench
