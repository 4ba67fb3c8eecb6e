// How the ROS 2 probes make a topic's messages, and where each type's id goes.
#pragma once

#include <cstdlib>
#include <memory>
#include <rosidl_typesupport_cpp/message_type_support.hpp>
#include <string>
#include <type_traits>
#include <utility>

#include "rosbench/message.hpp"
#include "rosbench/node.hpp"
#include "rosbench/own_type.hpp"
#include "rosbench/pattern.hpp"
#include "rosbench/pool.hpp"
#include "rosbench/standard_types.hpp"
#include "rosbench/table.hpp"

namespace rosbench {

// Builds an Implementation<T> for the T that `type` names, which is void for a team's own type.
template <typename Base, template <typename> class Implementation, typename... Arguments>
std::unique_ptr<Base> make_typed(const std::string& type, Arguments&... arguments) {
  if (is_one_of<StandardTypes>(type)) {
    return make_one_of<StandardTypes, Base, Implementation>(type, arguments...);
  }
  return std::make_unique<Implementation<void>>(arguments...);
}

template <typename T, typename = void>
inline constexpr bool kHasTransforms = false;
template <typename T>
inline constexpr bool kHasTransforms<T, std::void_t<decltype(T::transforms)>> = true;

// The messages of one topic. OwnType has the same members.
template <typename T>
class StandardType {
 public:
  explicit StandardType(const TopicRow& topic) : topic_(topic) {}

  // rcl takes any type support. The C++ one makes its payload writes the same as rclcpp's.
  static const rosidl_message_type_support_t* type_support() {
    return rosidl_typesupport_cpp::get_message_type_support_handle<T>();
  }

  static std::shared_ptr<T> blank() { return std::make_shared<T>(); }

  // A new message with its id set and every byte of its payload written, into `used` if that fits.
  std::unique_ptr<T> make(MessageId id, Buffer&& used) const {
    auto message = std::make_unique<T>();
    if constexpr (kImage) {
      message->data = std::move(used);
    }
    if constexpr (kHasPattern) {
      if (topic_.verify) {
        write_pattern(*message, id, topic_);
        return message;
      }
    }
    fill(*message, topic_);
    if constexpr (kTwist) {
      // Exact for fewer than 2^21 publishers. A real node would take it for a speed.
      message->linear.x = topic_.real_stamps ? 0 : static_cast<double>(id);
    } else if constexpr (kString) {
      message->data = topic_.real_stamps ? "rosbench" : std::to_string(id);
    } else if constexpr (kHasTransforms<T>) {
      for (auto& each : message->transforms) {
        stamp(each.header, id);
      }
    } else {
      stamp(message->header, id);
    }
    return message;
  }

  static const void* buffer_of(const T* message) {
    if constexpr (kImage) {
      return message->data.data();
    } else {
      return message;
    }
  }

  Message received(std::shared_ptr<const T> message, bool intra_process, Pool* pool) const {
    if constexpr (kImage) {
      if (pool != nullptr) {
        pool->hand_back({message, &message->data});
      }
    }
    return {id_of(*message), buffer_of(message.get()), intra_process, std::move(message),
            verifier()};
  }

  static Evidence evidence() { return {}; }

 private:
  static constexpr bool kImage = std::is_same_v<T, sensor_msgs::msg::Image>;
  static constexpr bool kTwist = std::is_same_v<T, geometry_msgs::msg::Twist>;
  static constexpr bool kString = std::is_same_v<T, std_msgs::msg::String>;
  static constexpr bool kHasPattern = kImage || std::is_same_v<T, sensor_msgs::msg::Imu>;

  Verifier verifier() const {
    if constexpr (kHasPattern) {
      if (topic_.verify) {
        return [](const void* message, const TopicRow& topic) {
          return faults_in(*static_cast<const T*>(message), topic);
        };
      }
    }
    return nullptr;
  }

  MessageId id_of(const T& message) const {
    if constexpr (kTwist) {
      return topic_.real_stamps ? 0 : whole_number(message.linear.x);
    } else if constexpr (kString) {
      return topic_.real_stamps ? 0 : std::strtoull(message.data.c_str(), nullptr, 10);
    } else if constexpr (kHasTransforms<T>) {
      return message.transforms.empty() ? 0 : id_in(message.transforms.front().header);
    } else {
      return id_in(message.header);
    }
  }

  const TopicRow& topic_;
};

template <typename T>
using MessageType = std::conditional_t<std::is_void_v<T>, OwnType, StandardType<T>>;

// The half of a publisher that is the same on every ROS 2 stack.
template <typename T>
class PreparingPublisher : public Publisher {
 public:
  explicit PreparingPublisher(const TopicRow& topic) : type_(topic), pool_(pool_of(topic)) {}

  const void* prepare(MessageId id) override {
    Buffer used = pool_ != nullptr ? pool_->reclaim() : Buffer();
    reused_ = !used.empty();
    prepared_ = type_.make(id, std::move(used));
    return type_.buffer_of(prepared_.get());
  }

  bool reused() const override { return reused_; }
  Evidence evidence() const override { return type_.evidence(); }

 protected:
  const MessageType<T>& type() const { return type_; }
  Pool* pool() const { return pool_; }
  auto take_prepared() { return std::move(prepared_); }

 private:
  MessageType<T> type_;
  Pool* pool_;
  bool reused_ = false;
  decltype(type_.make(0, {})) prepared_;
};

}  // namespace rosbench
