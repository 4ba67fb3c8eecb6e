// The rclcpp stack, written the way applications are: default node options and callbacks.
#include <chrono>
#include <map>
#include <memory>
#include <rclcpp/rclcpp.hpp>
#include <string>
#include <vector>

#include "executors.hpp"
#include "rosbench/messages.hpp"
#include "rosbench/probe.hpp"
#include "rosbench/rcl_support.hpp"

namespace rosbench {
namespace {

rclcpp::QoS rclcpp_qos(const TopicRow& topic) {
  return rclcpp::QoS(rclcpp::KeepLast(topic.depth), qos_of(topic));
}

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

struct Context {
  Context() { rclcpp::init(0, nullptr, rclcpp::InitOptions(), rclcpp::SignalHandlerOptions::None); }
  ~Context() { rclcpp::shutdown(); }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
};

class RclcppStack : public Stack {
 public:
  explicit RclcppStack(const Table& table) : table_(table), executor_(make_executor(table)) {}

  void add_node(Node& node) override {
    nodes_[node.row().name] = std::make_shared<rclcpp::Node>(
        node.row().name, table_.ros_namespace,
        rclcpp::NodeOptions().use_intra_process_comms(table_.intra_process));
  }

  std::unique_ptr<Publisher> advertise(Node& node, const EndpointRow& row) override {
    return make_typed<Publisher, TypedPublisher>(row.topic.type, ros_node(node), row.topic);
  }

  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t subscription) override {
    return make_typed<Endpoint, TypedSubscription>(
        node.row().subscriptions[subscription].topic.type, ros_node(node), node, subscription);
  }

  std::map<std::string, std::string> evidence() const override {
    auto evidence = executor_evidence(*executor_);
    evidence["rmw"] = rmw_get_implementation_identifier();
    return evidence;
  }

  void add_timer(Node& node, std::size_t callback, Nanos first_due) override {
    const Nanos period = node.row().callbacks[callback].period_ns;
    timers_.push_back(ros_node(node).create_wall_timer(
        std::chrono::nanoseconds(period), [&node, callback, period](rclcpp::TimerBase& timer) {
          node.on_tick(callback, next_due(*timer.get_timer_handle()) - period);
        }));
    // rclcpp itself resets timers through this handle, but shares it only as const.
    align(const_cast<rcl_timer_t&>(*timers_.back()->get_timer_handle()), first_due);
  }

  void spin() override {
    for (const NodeRow& row : table_.nodes) {
      executor_->add_node(nodes_.at(row.name));
    }
    executor_->spin();
  }

  void stop() override { executor_->cancel(); }

 private:
  rclcpp::Node& ros_node(const Node& node) { return *nodes_.at(node.row().name); }

  const Table& table_;
  Context context_;
  std::map<std::string, rclcpp::Node::SharedPtr> nodes_;
  std::vector<rclcpp::TimerBase::SharedPtr> timers_;
  std::unique_ptr<rclcpp::Executor> executor_;
};

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  return rosbench::probe_main(
      argc, argv,
      {"rclcpp", {"per-node", "single"}, rosbench::executor_names(), rosbench::type_names()},
      [](auto& table) { return std::make_unique<rosbench::RclcppStack>(table); });
}
