#include "standard_stack.hpp"

#include <rclcpp/serialization.hpp>

#include "ends.hpp"
#include "rosbench/messages.hpp"

namespace rosbench {
namespace {

std::string full_name(const TopicRow& topic) {
  return std::string(topic.type).insert(topic.type.find('/'), "/msg");
}

template <typename T>
class TypedPublisher : public RclcppPublisher<PreparingPublisher<T>, rclcpp::Publisher<T>> {
 public:
  TypedPublisher(rclcpp::Node& node, const TopicRow& topic)
      : TypedPublisher::RclcppPublisher(node.create_publisher<T>(topic.name, rclcpp_qos(topic)),
                                        topic) {}

  void send() override { this->publisher().publish(this->take_prepared()); }
};

template <typename T>
class TypedSubscription : public RclcppSubscription {
 public:
  TypedSubscription(rclcpp::Node& ros_node, Node& node, std::size_t index) {
    const TopicRow& topic = node.row().subscriptions[index].topic;
    hold(ros_node.create_subscription<T>(
        topic.name, rclcpp_qos(topic),
        [&node, index, type = StandardType<T>(topic), pool = pool_of(topic)](
            std::shared_ptr<const T> message, const rclcpp::MessageInfo& info) {
          const bool intra_process = info.get_rmw_message_info().from_intra_process;
          node.on_message(index, type.received(std::move(message), intra_process, pool));
        }));
  }
};

// Generic ends carry bytes, so each end runs the type's own serializer, as a typed one would.
template <>
class TypedPublisher<void>
    : public RclcppPublisher<PreparingPublisher<void>, rclcpp::GenericPublisher> {
 public:
  TypedPublisher(rclcpp::Node& node, const TopicRow& topic)
      : RclcppPublisher(
            node.create_generic_publisher(topic.name, full_name(topic), rclcpp_qos(topic)), topic),
        serializer_(type().type_support()) {}

  void send() override {
    serializer_.serialize_message(take_prepared().get(), &wire_);
    publisher().publish(wire_);
  }

 private:
  rclcpp::SerializationBase serializer_;
  rclcpp::SerializedMessage wire_;
};

template <>
class TypedSubscription<void> : public RclcppSubscription {
 public:
  TypedSubscription(rclcpp::Node& ros_node, Node& node, std::size_t index)
      : type_(node.row().subscriptions[index].topic), serializer_(type_.type_support()) {
    const TopicRow& topic = node.row().subscriptions[index].topic;
    hold(ros_node.create_generic_subscription(
        topic.name, full_name(topic), rclcpp_qos(topic),
        // NOLINTNEXTLINE(performance-unnecessary-value-param): Jazzy picks by the exact signature
        [this, &node, index](std::shared_ptr<rclcpp::SerializedMessage> wire) {
          auto message = type_.blank();
          serializer_.deserialize_message(wire.get(), message.get());
          node.on_message(index, type_.received(std::move(message), false, nullptr));
        }));
  }

 private:
  OwnType type_;
  rclcpp::SerializationBase serializer_;
};

}  // namespace

Description StandardStack::description() {
  return {"rclcpp",
          {"per-node", "single"},
          executor_names(),
          names_of<StandardTypes>(),
          OwnType::examine};
}

std::unique_ptr<Publisher> StandardStack::advertise(Node& node, const EndpointRow& row) {
  return make_typed<Publisher, TypedPublisher>(row.topic.type, home_of(node), row.topic);
}

std::unique_ptr<Endpoint> StandardStack::subscribe(Node& node, std::size_t subscription) {
  return make_typed<Endpoint, TypedSubscription>(node.row().subscriptions[subscription].topic.type,
                                                 home_of(node), node, subscription);
}

}  // namespace rosbench
