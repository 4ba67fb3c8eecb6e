#include "standard_stack.hpp"

#include <rclcpp/serialization.hpp>

#include "rosbench/messages.hpp"
#include "rosbench/qos_watch.hpp"

namespace rosbench {
namespace {

std::string full_name(const TopicRow& topic) {
  return std::string(topic.type).insert(topic.type.find('/'), "/msg");
}

template <typename T>
class TypedPublisher : public PreparingPublisher<T> {
 public:
  TypedPublisher(rclcpp::Node& node, const TopicRow& topic)
      : PreparingPublisher<T>(topic),
        publisher_(node.create_publisher<T>(topic.name, rclcpp_qos(topic))) {}

  std::size_t matched() const override { return publisher_->get_subscription_count(); }
  QosWatch watch_qos() const override { return qos_watch_of(*publisher_->get_publisher_handle()); }

  void send() override { publisher_->publish(this->take_prepared()); }

 private:
  typename rclcpp::Publisher<T>::SharedPtr publisher_;
};

template <typename T>
class TypedSubscription : public Endpoint {
 public:
  TypedSubscription(rclcpp::Node& ros_node, Node& node, std::size_t index) {
    const TopicRow& topic = node.row().subscriptions[index].topic;
    subscription_ = ros_node.create_subscription<T>(
        topic.name, rclcpp_qos(topic),
        [&node, index, type = StandardType<T>(topic), pool = pool_of(topic)](
            std::shared_ptr<const T> message, const rclcpp::MessageInfo& info) {
          const bool intra_process = info.get_rmw_message_info().from_intra_process;
          node.on_message(index, type.received(std::move(message), intra_process, pool));
        });
  }

  std::size_t matched() const override { return subscription_->get_publisher_count(); }
  QosWatch watch_qos() const override {
    return qos_watch_of(*subscription_->get_subscription_handle());
  }

 private:
  typename rclcpp::Subscription<T>::SharedPtr subscription_;
};

// Generic ends carry bytes, so each end runs the type's own serializer, as a typed one would.
template <>
class TypedPublisher<void> : public PreparingPublisher<void> {
 public:
  TypedPublisher(rclcpp::Node& node, const TopicRow& topic)
      : PreparingPublisher<void>(topic),
        serializer_(type().type_support()),
        publisher_(node.create_generic_publisher(topic.name, full_name(topic), rclcpp_qos(topic))) {
  }

  std::size_t matched() const override { return publisher_->get_subscription_count(); }
  QosWatch watch_qos() const override { return qos_watch_of(*publisher_->get_publisher_handle()); }

  void send() override {
    serializer_.serialize_message(take_prepared().get(), &wire_);
    publisher_->publish(wire_);
  }

 private:
  rclcpp::SerializationBase serializer_;
  rclcpp::SerializedMessage wire_;
  rclcpp::GenericPublisher::SharedPtr publisher_;
};

template <>
class TypedSubscription<void> : public Endpoint {
 public:
  TypedSubscription(rclcpp::Node& ros_node, Node& node, std::size_t index)
      : type_(node.row().subscriptions[index].topic), serializer_(type_.type_support()) {
    const TopicRow& topic = node.row().subscriptions[index].topic;
    subscription_ = ros_node.create_generic_subscription(
        topic.name, full_name(topic), rclcpp_qos(topic),
        // NOLINTNEXTLINE(performance-unnecessary-value-param): Jazzy picks by the exact signature
        [this, &node, index](std::shared_ptr<rclcpp::SerializedMessage> wire) {
          auto message = type_.blank();
          serializer_.deserialize_message(wire.get(), message.get());
          node.on_message(index, type_.received(std::move(message), false, nullptr));
        });
  }

  std::size_t matched() const override { return subscription_->get_publisher_count(); }
  QosWatch watch_qos() const override {
    return qos_watch_of(*subscription_->get_subscription_handle());
  }

 private:
  OwnType type_;
  rclcpp::SerializationBase serializer_;
  rclcpp::GenericSubscription::SharedPtr subscription_;
};

}  // namespace

Description StandardStack::description() {
  return {"rclcpp", {"per-node", "single"}, executor_names(), type_names(), OwnType::examine};
}

std::unique_ptr<Publisher> StandardStack::advertise(Node& node, const EndpointRow& row) {
  return make_typed<Publisher, TypedPublisher>(row.topic.type, home_of(node), row.topic);
}

std::unique_ptr<Endpoint> StandardStack::subscribe(Node& node, std::size_t subscription) {
  return make_typed<Endpoint, TypedSubscription>(node.row().subscriptions[subscription].topic.type,
                                                 home_of(node), node, subscription);
}

}  // namespace rosbench
