// Behaviour tests run on rclcpp's stock executor too, which checks the tests themselves.
#pragma once

#include <gtest/gtest.h>

#include <builtin_interfaces/msg/time.hpp>
#include <memory>
#include <optional>
#include <rclcpp/rclcpp.hpp>

#include "event_queue_executor/executor.hpp"
#include "support.hpp"

namespace event_queue_executor {

using Number = builtin_interfaces::msg::Time;

// The parameter is empty for the stock executor.
class Behaviour : public testing::TestWithParam<std::optional<TimerMode>> {
 protected:
  Behaviour() : name_space_(isolate()) {
    rclcpp::init(0, nullptr);
    executor = make_executor();
    node = make_node("node");
  }

  ~Behaviour() override {
    stop();
    kept.clear();
    executor.reset();
    node.reset();
    rclcpp::shutdown();
  }

  static bool stock() { return !GetParam(); }

  static std::unique_ptr<rclcpp::Executor> make_executor() {
    if (stock()) {
      return std::make_unique<rclcpp::executors::SingleThreadedExecutor>();
    }
    return std::make_unique<Executor>(*GetParam());
  }

  rclcpp::Node::SharedPtr make_node(const std::string& name,
                                    rclcpp::NodeOptions options = rclcpp::NodeOptions()) {
    options.start_parameter_services(false).start_parameter_event_publisher(false);
    return std::make_shared<rclcpp::Node>(name, name_space_, options.enable_rosout(false));
  }

  template <typename Pointer>
  Pointer keep(Pointer pointer) {
    kept.push_back(pointer);
    return pointer;
  }

  // Subscribes, and returns a function that publishes numbers to the subscription.
  std::function<void(int, int)> connect(const std::string& topic, const rclcpp::QoS& qos,
                                        const std::function<void(int)>& callback,
                                        const rclcpp::CallbackGroup::SharedPtr& group = {}) {
    rclcpp::SubscriptionOptions options;
    options.callback_group = group;
    keep(node->create_subscription<Number>(
        topic, qos, [callback](const Number& message) { callback(message.sec); }, options));
    const auto publisher = keep(node->create_publisher<Number>(topic, qos));
    EXPECT_TRUE(eventually([&] { return publisher->get_subscription_count() > 0; }));
    return [publisher = publisher.get()](int first, int last) {
      for (Number message; (message.sec = first++) <= last;) {
        publisher->publish(message);
      }
    };
  }

  // Adds the node, and spins on another thread.
  void spin() {
    executor->add_node(node);
    spinner = std::thread([this] { executor->spin(); });
    ASSERT_TRUE(eventually([this] { return executor->is_spinning(); }));
  }

  // Runs the action in a callback of the spinning executor, which then has no further event.
  void in_a_callback(const std::function<void()>& action) {
    const auto done = std::make_shared<std::atomic<bool>>(false);
    keep(node->create_wall_timer(20ms, [action, done](rclcpp::TimerBase& timer) {
      timer.cancel();
      action();
      *done = true;
    }));
    ASSERT_TRUE(eventually([&] { return done->load(); }));
  }

  // Sends requests from a node that no executor has.
  template <typename Service>
  Flood flood(const std::string& service) {
    const auto client = keep(make_node("asker"))->create_client<Service>(service);
    return Flood([client] {
      client->remove_pending_request(
          client->async_send_request(std::make_shared<typename Service::Request>()));
    });
  }

  // Whether the ROS graph has a service or a topic of this name.
  bool in_graph(const std::string& name) const {
    const std::string whole = name_space_ + "/" + name;
    return node->get_service_names_and_types().count(whole) +
               node->get_topic_names_and_types().count(whole) >
           0;
  }

  // A test whose callbacks use its local variables calls this before they go.
  void stop() {
    if (spinner.joinable()) {
      executor->cancel();
      spinner.join();
    }
  }

  std::unique_ptr<rclcpp::Executor> executor;
  rclcpp::Node::SharedPtr node;
  std::vector<std::shared_ptr<void>> kept;
  std::thread spinner;
  std::atomic<int> calls{0};
  std::atomic<int> last{0};

 private:
  std::string name_space_;
};

inline std::string executor_name(const testing::TestParamInfo<std::optional<TimerMode>>& info) {
  const std::array<const char*, 3> names{"Folded", "ThreadQueued", "ThreadDirect"};
  return info.param ? names.at(static_cast<std::size_t>(*info.param)) : "Stock";
}

#define ON_EVERY_EXECUTOR(Suite)                                                                \
  INSTANTIATE_TEST_SUITE_P(On, Suite,                                                           \
                           testing::Values(std::nullopt, TimerMode::kFolded,                    \
                                           TimerMode::kThreadQueued, TimerMode::kThreadDirect), \
                           executor_name)

}  // namespace event_queue_executor
