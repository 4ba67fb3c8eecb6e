#include <rclcpp_action/rclcpp_action.hpp>
#include <test_msgs/action/fibonacci.hpp>

#include "behaviour.hpp"

namespace event_queue_executor {
namespace {

using Action = test_msgs::action::Fibonacci;
using ServerGoal = rclcpp_action::ServerGoalHandle<Action>;
using ClientGoal = rclcpp_action::ClientGoalHandle<Action>;

struct Actions : Behaviour {
  // Sends a goal, and returns both ends of it.
  std::pair<std::shared_ptr<ServerGoal>, ClientGoal::SharedPtr> begin() {
    auto options = rcl_action_server_get_default_options();
    options.result_timeout.nanoseconds = std::chrono::nanoseconds(1s).count();
    keep(rclcpp_action::create_server<Action>(
        node, "count",
        [](const auto&...) { return rclcpp_action::GoalResponse::ACCEPT_AND_EXECUTE; },
        [](const auto&...) { return rclcpp_action::CancelResponse::ACCEPT; },
        [this](const std::shared_ptr<ServerGoal>& goal) { accepted.set_value(goal); }, options));
    client = keep(rclcpp_action::create_client<Action>(node, "count")).get();
    spin();
    EXPECT_TRUE(client->wait_for_action_server(20s));
    rclcpp_action::Client<Action>::SendGoalOptions sending;
    sending.feedback_callback = [this](const auto&...) { ++calls; };
    auto goal = client->async_send_goal(Action::Goal(), sending).get();
    return {accepted.get_future().get(), goal};
  }

  // A node with a server and a client, which the executor has come to wait on.
  std::vector<std::shared_ptr<void>> idle_ends() {
    const auto other = make_node("other");
    const auto server = rclcpp_action::create_server<Action>(
        other, "idle", [](const auto&...) { return rclcpp_action::GoalResponse::REJECT; },
        [](const auto&...) { return rclcpp_action::CancelResponse::REJECT; },
        [](const auto&...) {});
    const auto asker = rclcpp_action::create_client<Action>(other, "idle");
    executor->add_node(other);
    spin();
    EXPECT_TRUE(asker->wait_for_action_server(20s));
    EXPECT_EQ(asker->async_send_goal(Action::Goal()).get(), nullptr);
    settle();
    EXPECT_TRUE(eventually([this] { return in_graph(kIdleStatus); }));
    other_base = other->get_node_base_interface();
    return {other, server, asker};
  }

  bool idle_ends_are_gone() { return other_base.expired() && !in_graph(kIdleStatus); }

  static constexpr const char* kIdleStatus = "idle/_action/status";
  Executor::NodeBase::WeakPtr other_base;
  std::promise<std::shared_ptr<ServerGoal>> accepted;
  rclcpp_action::Client<Action>* client = nullptr;
};

TEST_P(Actions, AGoalGetsFeedbackAndItsResult) {
  const auto [server, goal] = begin();
  const auto outcome = client->async_get_result(goal);
  for (int sent = 1; sent <= 5; ++sent) {
    server->publish_feedback(std::make_shared<Action::Feedback>());
    ASSERT_TRUE(eventually([&] { return calls == sent; }));
  }
  const auto result = std::make_shared<Action::Result>();
  result->sequence = {1, 1, 2};
  server->succeed(result);
  EXPECT_EQ(outcome.get().result->sequence, result->sequence);
}

TEST_P(Actions, AGoalCanBeCancelled) {
  const auto [server, goal] = begin();
  const auto outcome = client->async_get_result(goal);
  EXPECT_EQ(client->async_cancel_goal(goal).get()->goals_canceling.size(), 1U);
  server->canceled(std::make_shared<Action::Result>());
  EXPECT_EQ(outcome.get().code, rclcpp_action::ResultCode::CANCELED);
}

TEST_P(Actions, AFinishedGoalExpires) {
  const auto [server, goal] = begin();
  server->succeed(std::make_shared<Action::Result>());
  const auto id = goal->get_goal_id();
  const auto asker =
      node->create_client<Action::Impl::GetResultService>("count/_action/get_result");
  ASSERT_TRUE(asker->wait_for_service(20s));
  const auto status = [&] {
    const auto request = std::make_shared<Action::Impl::GetResultService::Request>();
    request->goal_id.uuid = id;
    return asker->async_send_request(request).get()->status;
  };
  EXPECT_TRUE(eventually([&] { return status() == action_msgs::msg::GoalStatus::STATUS_UNKNOWN; }));
}

TEST_P(Actions, FeedbackThatOneExecutorNeverTookGoesToTheNext) {
  const auto [server, goal] = begin();
  stop();
  server->publish_feedback(std::make_shared<Action::Feedback>());
  settle();
  executor = make_executor();
  spin();
  EXPECT_TRUE(eventually([&] { return calls == 1; }));
}

TEST_P(Actions, OnesDroppedBetweenSpinsAreDestroyedAtOnce) {
  auto ends = idle_ends();
  stop();
  ends.clear();
  EXPECT_TRUE(other_base.expired());
  EXPECT_TRUE(eventually([this] { return idle_ends_are_gone(); }));
}

TEST_P(Actions, OnesDroppedInACallbackLeaveTheGraphWithNoFurtherEvent) {
  auto ends = idle_ends();
  in_a_callback([&] { ends.clear(); });
  EXPECT_TRUE(eventually([this] { return idle_ends_are_gone(); }));
}

TEST_P(Actions, OnesDroppedOnAnotherThreadLeaveTheGraphAtTheNextEvent) {
  keep(node->create_wall_timer(5ms, [] {}));
  idle_ends();
  EXPECT_TRUE(eventually([this] { return idle_ends_are_gone(); }));
}

ON_EVERY_EXECUTOR(Actions);

}  // namespace
}  // namespace event_queue_executor
