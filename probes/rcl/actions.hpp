// The two ends of an action on rcl, with the messages that rclcpp_action would send.
#pragma once

#include <rcl_action/rcl_action.h>

#include <cstdint>
#include <map>
#include <vector>

#include "handle.hpp"
#include "loop.hpp"
#include "rosbench/call_types.hpp"

namespace rosbench {

class ActionClient : public Client, Composite {
 public:
  ActionClient(const Home& home, Node& node, std::size_t index);

  std::size_t matched() const override;
  const void* prepare(MessageId id) override;
  void send() override;
  std::size_t prune(Nanos age) override;

 private:
  struct Unanswered {
    MessageId id;
    Nanos sent;
  };

  std::vector<Channel> channels() override;
  WaitSetSize size() const override;
  void add_to(rcl_wait_set_t& set) const override;
  void serve(const rcl_wait_set_t& set) override;

  bool take_acceptance();
  bool take_result();
  bool take_status();

  rcl_node_t& ros_node_;
  Node& node_;
  std::size_t index_;
  Sum::Impl::SendGoalService::Request goal_;
  std::map<std::int64_t, Unanswered> unanswered_;  // by the middleware's sequence number
  Handle<rcl_action_client_t> handle_;
  Registration registration_;
};

// It accepts each goal and finishes it at once, and keeps the result for the action's timeout.
class ActionServer : public Server, Composite {
 public:
  ActionServer(const Home& home, Node& node, std::size_t index);
  ~ActionServer() override;
  ActionServer(const ActionServer&) = delete;
  ActionServer& operator=(const ActionServer&) = delete;

 private:
  struct Goal {
    rcl_action_goal_handle_t handle;  // a copy, because rcl frees its own and leaves the rest
    Sum::Result result;
  };

  std::vector<Channel> channels() override;
  WaitSetSize size() const override;
  void add_to(rcl_wait_set_t& set) const override;
  void serve(const rcl_wait_set_t& set) override;

  bool take_goal();
  bool take_result_request();
  void publish_status();
  void expire();

  Node& node_;
  std::size_t index_;
  std::map<MessageId, Goal> goals_;
  Handle<rcl_action_server_t> handle_;
  Registration registration_;
};

}  // namespace rosbench
