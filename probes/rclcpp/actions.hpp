// The two ends of an action on rclcpp. The server accepts each goal and finishes it at once.
#pragma once

#include <memory>
#include <rclcpp/rclcpp.hpp>
#include <rclcpp_action/rclcpp_action.hpp>
#include <utility>

#include "rosbench/call_types.hpp"
#include "rosbench/node.hpp"
#include "rosbench/rcl_support.hpp"

namespace rosbench {

class ActionClient : public Client {
 public:
  ActionClient(rclcpp::Node& ros_node, Node& node, std::size_t index)
      : node_(node), index_(index), action_(node.row().clients[index].topic) {
    auto options = rcl_action_client_get_default_options();
    options.goal_service_qos = options.result_service_qos = qos_of(action_);
    client_ = rclcpp_action::create_client<Sum>(&ros_node, action_.name, nullptr, options);
  }

  std::size_t matched() const override { return client_->action_server_is_ready() ? 1 : 0; }

  const void* prepare(MessageId id) override {
    fill_request(goal_, id, action_);
    return &goal_;
  }

  // rclcpp_action has no way to forget a goal that is never answered, so nothing is pruned.
  void send() override {
    const MessageId id = id_of_request(goal_);
    rclcpp_action::Client<Sum>::SendGoalOptions options;
    options.goal_response_callback = [this, id](const Handle::SharedPtr& goal) {
      if (goal) {
        node_.on_accepted(index_, id);
      }
    };
    options.result_callback = [this](const Handle::WrappedResult& result) {
      if (result.code == rclcpp_action::ResultCode::SUCCEEDED) {
        node_.on_reply(index_, id_of_reply(*result.result));
      }
    };
    client_->async_send_goal(goal_, options);
  }

 private:
  using Handle = rclcpp_action::ClientGoalHandle<Sum>;

  Node& node_;
  std::size_t index_;
  const TopicRow& action_;
  rclcpp_action::Client<Sum>::SharedPtr client_;
  Sum::Goal goal_;
};

class ActionServer : public Server {
 public:
  ActionServer(rclcpp::Node& ros_node, Node& node, std::size_t index) {
    using Handle = rclcpp_action::ServerGoalHandle<Sum>;
    const ServiceRow& row = node.row().servers[index];
    auto options = rcl_action_server_get_default_options();
    options.goal_service_qos = options.result_service_qos = qos_of(row.topic);
    // Every status message lists every goal that is kept, which by default is for 15 minutes.
    options.result_timeout.nanoseconds = row.timeout_ns;
    server_ = rclcpp_action::create_server<Sum>(
        &ros_node, row.topic.name,
        [&node, index](const rclcpp_action::GoalUUID& /*uuid*/,
                       const std::shared_ptr<const Sum::Goal>& goal) {
          node.on_request(index, id_of_request(*goal));
          return rclcpp_action::GoalResponse::ACCEPT_AND_EXECUTE;
        },
        [](const std::shared_ptr<Handle>& /*goal*/) {
          return rclcpp_action::CancelResponse::REJECT;
        },
        [&node, index](const std::shared_ptr<Handle>& handle) {
          const auto goal = handle->get_goal();
          const auto result = std::make_shared<Sum::Result>();
          node.answer(index, id_of_request(*goal), [&] { fill_reply(*result, *goal); });
          handle->succeed(result);
        },
        options);
  }

 private:
  rclcpp_action::Server<Sum>::SharedPtr server_;
};

}  // namespace rosbench
