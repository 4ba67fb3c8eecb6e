#include "standard_stack.hpp"

#include "rosbench/messages.hpp"

namespace rosbench {
namespace {

template <typename T>
class TypedPublisher : public PreparingPublisher<T> {
 public:
  TypedPublisher(rclcpp::Node& node, const TopicRow& topic)
      : PreparingPublisher<T>(topic),
        publisher_(node.create_publisher<T>(topic.name, rclcpp_qos(topic))) {}

  std::size_t matched() const override { return publisher_->get_subscription_count(); }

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
        [&node, index, pool = pool_of(topic)](std::shared_ptr<const T> message,
                                              const rclcpp::MessageInfo& info) {
          const bool intra_process = info.get_rmw_message_info().from_intra_process;
          node.on_message(index, received(std::move(message), intra_process, pool));
        });
  }

  std::size_t matched() const override { return subscription_->get_publisher_count(); }

 private:
  typename rclcpp::Subscription<T>::SharedPtr subscription_;
};

}  // namespace

Description StandardStack::description() {
  return {"rclcpp", {"per-node", "single"}, executor_names(), type_names()};
}

std::unique_ptr<Publisher> StandardStack::advertise(Node& node, const EndpointRow& row) {
  return make_typed<Publisher, TypedPublisher>(row.topic.type, home_of(node), row.topic);
}

std::unique_ptr<Endpoint> StandardStack::subscribe(Node& node, std::size_t subscription) {
  return make_typed<Endpoint, TypedSubscription>(node.row().subscriptions[subscription].topic.type,
                                                 home_of(node), node, subscription);
}

}  // namespace rosbench
