#include <rcl_interfaces/srv/get_parameters.hpp>

#include "behaviour.hpp"

namespace event_queue_executor {
namespace {

using Echo = rcl_interfaces::srv::GetParameters;

struct Messages : Behaviour {
  std::function<void(int)> counting() {
    return [this](int number) {
      last = number;
      ++calls;
    };
  }

  void use_intra_process() {
    node = make_node("intra", rclcpp::NodeOptions().use_intra_process_comms(true));
  }
};

TEST_P(Messages, ArriveOnceEachAndInOrder) {
  const auto publish =
      connect("numbers", rclcpp::QoS(500), [&](int number) { EXPECT_EQ(number, ++calls); });
  spin();
  publish(1, 500);
  EXPECT_TRUE(eventually([&] { return calls == 500; }));
}

TEST_P(Messages, AFastPublisherAndASlowCallbackAtDepthOneStrandNothing) {
  Gate gate;
  const auto publish = connect("numbers", rclcpp::QoS(1), [&](int number) {
    gate.pass();
    counting()(number);
  });
  spin();
  publish(1, 1);
  EXPECT_TRUE(gate.reached());
  publish(2, 1000);
  settle();
  gate.open();
  EXPECT_TRUE(eventually([&] { return last == 1000; }));
  stop();
  EXPECT_EQ(calls, 2);
}

TEST_P(Messages, AnIntraProcessBurstAtDepthOneIsOneCallback) {
  use_intra_process();
  const auto publish = connect("numbers", rclcpp::QoS(1), counting());
  executor->add_node(node);
  for (int burst = 1; burst <= 3; ++burst) {
    publish(1, 100);
    executor->spin_all(10s);
    EXPECT_EQ(calls, burst);
    EXPECT_EQ(last, 100);
  }
}

TEST_P(Messages, ThoseFromBeforeTheNodeWasAddedAreAllDelivered) {
  connect("last", rclcpp::QoS(10), counting())(1, 10);
  connect("all", rclcpp::QoS(rclcpp::KeepAll()), counting())(1, 100);
  spin();
  EXPECT_TRUE(eventually([&] { return calls == 110; })) << calls;
}

TEST_P(Messages, IntraProcessOnesFromBeforeTheNodeWasAddedAreAllDelivered) {
  use_intra_process();
  connect("numbers", rclcpp::QoS(10), counting())(1, 10);
  spin();
  EXPECT_TRUE(eventually([&] { return calls == 10; }));
}

TEST_P(Messages, ThoseThatOneExecutorNeverTookGoToTheNext) {
  const auto publish = connect("numbers", rclcpp::QoS(10), counting());
  executor->add_node(node);
  publish(1, 5);
  executor = make_executor();
  spin();
  EXPECT_TRUE(eventually([&] { return calls == 5; }));
}

TEST_P(Messages, OneBusyTopicDoesNotStarveTheOthers) {
  std::function<void(int, int)> flood;
  flood = connect("busy", rclcpp::QoS(1000), [&](int /*number*/) { flood(1, 2); });
  const auto publish = connect("quiet", rclcpp::QoS(10), counting());
  std::atomic<int> ticks{0};
  keep(node->create_wall_timer(1ms, [&] { ++ticks; }));
  flood(1, 1000);
  spin();
  publish(1, 5);
  EXPECT_TRUE(eventually([&] { return calls == 5 && ticks > 5; }));
  stop();
}

TEST_P(Messages, ASubscriptionCanBeDestroyedUnderTraffic) {
  for (const bool intra_process : {false, true}) {
    stop();
    node = make_node("churn", rclcpp::NodeOptions().use_intra_process_comms(intra_process));
    const auto publisher = keep(node->create_publisher<Number>("numbers", 10));
    const auto timer =
        node->create_wall_timer(200us, [publisher] { publisher->publish(Number()); });
    spin();
    for (int round = 0; round < 30; ++round) {
      const auto seen = std::make_shared<std::atomic<bool>>(false);
      const auto subscription = node->create_subscription<Number>(
          "numbers", 10, [seen](const Number& /*message*/) { *seen = true; });
      ASSERT_TRUE(eventually([&] { return seen->load(); }));
    }
    EXPECT_TRUE(eventually([&] { return publisher->get_subscription_count() == 0; }));
  }
}

TEST_P(Messages, ASerializedSubscriptionGetsThem) {
  const auto publish = connect("numbers", rclcpp::QoS(10), [](int /*number*/) {});
  keep(node->create_generic_subscription(
      "numbers", "builtin_interfaces/msg/Time", 10,
      [this](std::shared_ptr<rclcpp::SerializedMessage> message) {  // NOLINT(performance-*)
        last = static_cast<int>(message->size());
      }));
  spin();
  EXPECT_TRUE(eventually([&] {
    publish(1, 1);
    return last > 0;
  }));
}

TEST_P(Messages, EveryRequestGetsItsOwnResponse) {
  keep(node->create_service<Echo>("echo", [](const Echo::Request::SharedPtr request,      // NOLINT
                                             const Echo::Response::SharedPtr response) {  // NOLINT
    response->values.resize(request->names.size());
  }));
  const std::array clients{node->create_client<Echo>("echo"), node->create_client<Echo>("echo")};
  executor->add_node(node);
  for (std::size_t size = 0; size < 20; ++size) {
    const auto& client = clients.at(size % 2);
    ASSERT_TRUE(client->wait_for_service(20s));
    const auto request = std::make_shared<Echo::Request>();
    request->names.resize(size);
    auto response = client->async_send_request(request);
    ASSERT_EQ(executor->spin_until_future_complete(response, 20s),
              rclcpp::FutureReturnCode::SUCCESS);
    EXPECT_EQ(response.get()->values.size(), size);
  }
}

TEST_P(Messages, AQosEventCallsBack) {
  rclcpp::SubscriptionOptions options;
  options.event_callbacks.deadline_callback = [this](auto& missed) { last = missed.total_count; };
  const auto qos = rclcpp::QoS(10).deadline(10ms);
  keep(node->create_subscription<Number>(
      "numbers", qos, [](const Number& /*message*/) {}, options));
  const auto publisher = node->create_publisher<Number>("numbers", qos);
  spin();
  ASSERT_TRUE(eventually([&] { return publisher->get_subscription_count() > 0; }));
  publisher->publish(Number());
  EXPECT_TRUE(eventually([&] { return last >= 3; }));
}

TEST_P(Messages, QosEventsThatPileUpBeforeOrAfterTheNodeIsAddedAreOneCallback) {
  rclcpp::SubscriptionOptions options;
  options.event_callbacks.incompatible_qos_callback = [this](auto& status) {
    counting()(status.total_count);
  };
  keep(node->create_subscription<Number>(
      "numbers", rclcpp::QoS(10).reliable(), [](const Number& /*message*/) {}, options));
  const auto other = keep(make_node("other"));
  for (int round = 1; round <= 2; ++round) {
    for (int count = 0; count < 5; ++count) {
      keep(other->create_publisher<Number>("numbers", rclcpp::QoS(10).best_effort()));
    }
    settle();
    if (round == 1) {
      executor->add_node(node);
    }
    executor->spin_all(10s);
    EXPECT_EQ(last, 5 * round);
    EXPECT_EQ(calls, round);
  }
}

ON_EVERY_EXECUTOR(Messages);

}  // namespace
}  // namespace event_queue_executor
