// What may be destroyed under rclcpp's executor may be destroyed under ours. The sanitizers judge
// these tests as much as their assertions do.
#include <rclcpp/version.h>

#include <algorithm>
#include <rcl_interfaces/srv/list_parameters.hpp>

#include "behaviour.hpp"

namespace event_queue_executor {
namespace {

using Ask = rcl_interfaces::srv::ListParameters;

struct Destruction : Behaviour {
  rclcpp::ServiceBase::SharedPtr serve() {
    return node->create_service<Ask>(
        "ask", [this](const Ask::Request::SharedPtr /*request*/,                   // NOLINT
                      const Ask::Response::SharedPtr /*response*/) { ++calls; });  // NOLINT
  }

  bool is_called(const std::function<void()>& meanwhile = [] {}) {
    const int before = calls;
    return eventually([&] {
      meanwhile();
      return calls > before;
    });
  }

  // A group, and one entity of each kind, each with an event pending or on its way.
  std::vector<std::shared_ptr<void>> busy_entities() {
    const auto group = node->create_callback_group(rclcpp::CallbackGroupType::MutuallyExclusive);
    rclcpp::SubscriptionOptions options;
    options.callback_group = group;
    options.event_callbacks.deadline_callback = [](rclcpp::QOSDeadlineRequestedInfo& /*info*/) {};
    const auto qos = rclcpp::QoS(10).deadline(2ms);
    const auto hear = [](const Number& /*message*/) {};
    const auto subscription = node->create_subscription<Number>("numbers", qos, hear, options);
    options.use_intra_process_comm = rclcpp::IntraProcessSetting::Enable;
    const auto neighbour = node->create_subscription<Number>("numbers", qos, hear, options);
    const auto publisher = node->create_publisher<Number>("numbers", qos);
    const auto service = serve();
    const auto client = node->create_client<Ask>("ask");
    const auto timer = node->create_wall_timer(1ms, [publisher, client] {
      publisher->publish(Number());
      client->async_send_request(std::make_shared<Ask::Request>());
    });
    return {group, subscription, neighbour, service, timer};
  }
};

TEST_P(Destruction, TheExecutorANodeItsEntitiesAndTheContextGoInAnyOrder) {
  std::array order{0, 1, 2, 3};
  do {
    auto entities = busy_entities();
    const std::weak_ptr base = node->get_node_base_interface();
    executor->add_node(node);
    ASSERT_TRUE(is_called([this] { executor->spin_some(); }));
    const std::array<std::function<void()>, 4> steps{
        [this] { executor.reset(); }, [this] { node.reset(); }, [&] { entities.clear(); },
        [] { rclcpp::shutdown(); }};
    for (const int step : order) {
      steps.at(step)();
      if (executor && rclcpp::ok()) {
        executor->spin_some();
      }
    }
    EXPECT_TRUE(base.expired());
    rclcpp::init(0, nullptr);
    executor = make_executor();
    node = make_node("node");
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST_P(Destruction, EntitiesGoInACallbackOrOnAnotherThreadAndLeaveTheGraph) {
  keep(node->create_wall_timer(5ms, [] {}));  // rclcpp's executor lets go only when it wakes
  spin();
  for (int round = 0; round < 6; ++round) {
    auto entities = busy_entities();
    if (stock()) {
      keep(entities.front());  // Humble's stock executor crashes if a group goes during its wait
    }
    ASSERT_TRUE(is_called());
    EXPECT_TRUE(eventually([&] { return in_graph("ask") && in_graph("numbers"); }));
    if (round % 2 == 0) {
      in_a_callback([&] { entities.clear(); });
    }
    entities.clear();
    EXPECT_TRUE(eventually([&] { return !in_graph("ask") && !in_graph("numbers"); }));
  }
}

TEST_P(Destruction, AServiceGoesUnderRequests) {
  const Flood requests = flood<Ask>("ask");
  spin();
  for (int round = 0; round < 30; ++round) {
    const auto service = serve();
    ASSERT_TRUE(is_called());
  }
  stop();
}

TEST_P(Destruction, AnExecutorGoesUnderRequestsAndAnyOtherTakesOver) {
  keep(serve());
  const Flood requests = flood<Ask>("ask");
  for (int round = 0; round < 100; ++round) {
    executor = round % 2 == 0 ? make_executor()
                              : std::make_unique<rclcpp::executors::SingleThreadedExecutor>();
    executor->add_node(node);
    ASSERT_TRUE(is_called([this] { executor->spin_once(1s); }));
  }
}

TEST_P(Destruction, ANodeIsRemovedUnderRequests) {
  keep(serve());
  const Flood requests = flood<Ask>("ask");
  // The race is some nanoseconds wide. Waking from a sleep lands anywhere in a request's path.
  for (const auto end = Clock::now() + 500ms; Clock::now() < end;) {
    executor->add_node(node);
    std::this_thread::sleep_for(10us);
    executor->remove_node(node);
  }
  spin();
  EXPECT_TRUE(is_called());
  stop();
}

TEST_P(Destruction, AClientGoesUnderResponses) {
  keep(serve());
  spin();
  for (int round = 0; round < 10; ++round) {
    const auto client = node->create_client<Ask>("ask");
    ASSERT_TRUE(client->wait_for_service(20s));
    auto first = client->async_send_request(std::make_shared<Ask::Request>());
    for (int more = 0; more < 5; ++more) {
      client->async_send_request(std::make_shared<Ask::Request>());
    }
    ASSERT_EQ(first.wait_for(20s), std::future_status::ready);
  }
}

TEST_P(Destruction, ATimerThatOutlivesItsGroupOrItsNodeIsNotCalled) {
  if (stock() && RCLCPP_VERSION_GTE(28, 0, 0)) {
    GTEST_SKIP() << "Jazzy's stock executor goes on calling it";
  }
  auto other = make_node("other");
  auto group = node->create_callback_group(rclcpp::CallbackGroupType::Reentrant);
  const auto by_hand =
      keep(other->create_callback_group(rclcpp::CallbackGroupType::Reentrant, false));
  keep(node->create_wall_timer(
      0ms, [this] { ++calls; }, group));
  keep(other->create_wall_timer(
      0ms, [this] { ++calls; }, by_hand));
  executor->add_node(node);
  executor->add_callback_group(by_hand, other->get_node_base_interface());
  ASSERT_TRUE(is_called([this] { executor->spin_all(5ms); }));
  group.reset();
  other.reset();
  calls = 0;
  for (int round = 0; round < 5; ++round) {
    executor->spin_once(5ms);
  }
  EXPECT_EQ(calls, 0);
}

ON_EVERY_EXECUTOR(Destruction);

}  // namespace
}  // namespace event_queue_executor
