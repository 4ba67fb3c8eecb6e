#include "actions.hpp"

#include <action_msgs/msg/goal_status_array.hpp>
#include <algorithm>
#include <cstring>
#include <rosidl_typesupport_cpp/action_type_support.hpp>

namespace rosbench {

namespace {

using action_msgs::msg::GoalStatus;
using action_msgs::msg::GoalStatusArray;
using rosidl_typesupport_cpp::get_action_type_support_handle;
using SendGoal = Sum::Impl::SendGoalService;
using GetResult = Sum::Impl::GetResultService;

// A goal's UUID is its call's id, which is unique in the trial.
void write_uuid(std::uint8_t* uuid, MessageId id) { std::memcpy(uuid, &id, sizeof(id)); }

MessageId read_uuid(const std::uint8_t* uuid) {
  MessageId id = 0;
  std::memcpy(&id, uuid, sizeof(id));
  return id;
}

template <typename End, typename Count>
WaitSetSize size_of(const End* end, Count count) {
  WaitSetSize size;
  check(count(end, &size.subscriptions, &size.guard_conditions, &size.timers, &size.clients,
              &size.services),
        "sizing the wait set");
  return size;
}

template <typename End, typename Setter>
Composite::Channel channel(const End* end, Setter set_listener, Take take) {
  return {[end, set_listener](rcl_event_callback_t listener, const void* data) {
            return set_listener(end, listener, data);
          },
          std::move(take)};
}

}  // namespace

ActionClient::ActionClient(const Home& home, Node& node, std::size_t index)
    : ros_node_(home.ros_node),
      node_(node),
      index_(index),
      handle_(
          "creating an action client", rcl_action_get_zero_initialized_client(),
          [&](auto* client) {
            const TopicRow& action = node.row().clients[index].topic;
            auto options = rcl_action_client_get_default_options();
            options.goal_service_qos = options.result_service_qos = qos_of(action);
            return rcl_action_client_init(client, &ros_node_, get_action_type_support_handle<Sum>(),
                                          action.name.c_str(), &options);
          },
          [this](auto* client) { return rcl_action_client_fini(client, &ros_node_); }) {
  registration_ = home.loop.add(node, *this);
}

std::size_t ActionClient::matched() const {
  bool available = false;
  check(rcl_action_server_is_available(&ros_node_, handle_.get(), &available),
        "looking for an action server");
  return available ? 1 : 0;
}

const void* ActionClient::prepare(MessageId id) {
  fill_request(goal_.goal, id, node_.row().clients[index_].topic);
  write_uuid(goal_.goal_id.uuid.data(), id);
  return &goal_;
}

void ActionClient::send() {
  std::int64_t sequence = 0;
  check(rcl_action_send_goal_request(handle_.get(), &goal_, &sequence), "sending a goal");
  unanswered_[sequence] = {id_of_request(goal_.goal), now()};
}

std::size_t ActionClient::prune(Nanos age) {
  const std::size_t before = unanswered_.size();
  const Nanos limit = now() - age;
  unanswered_.erase(unanswered_.begin(),
                    std::find_if(unanswered_.begin(), unanswered_.end(),
                                 [&](const auto& each) { return each.second.sent > limit; }));
  return before - unanswered_.size();
}

std::vector<Composite::Channel> ActionClient::channels() {
  const auto* client = handle_.get();
  return {channel(client, rcl_action_client_set_goal_client_callback,
                  [this] { return take_acceptance(); }),
          channel(client, rcl_action_client_set_result_client_callback,
                  [this] { return take_result(); }),
          channel(client, rcl_action_client_set_status_subscription_callback,
                  [this] { return take_status(); })};
}

WaitSetSize ActionClient::size() const {
  return size_of(handle_.get(), rcl_action_client_wait_set_get_num_entities);
}

void ActionClient::add_to(rcl_wait_set_t& set) const {
  check(rcl_action_wait_set_add_action_client(&set, handle_.get(), nullptr, nullptr),
        "filling the wait set");
}

// Nothing here sends feedback or cancels.
void ActionClient::serve(const rcl_wait_set_t& set) {
  bool unused = false;
  bool status = false;
  bool acceptance = false;
  bool result = false;
  check(rcl_action_client_wait_set_get_entities_ready(&set, handle_.get(), &unused, &status,
                                                      &acceptance, &unused, &result),
        "reading the wait set");
  if (acceptance) {
    take_acceptance();
  }
  if (result) {
    take_result();
  }
  if (status) {
    take_status();
  }
}

bool ActionClient::take_acceptance() {
  SendGoal::Response response;
  rmw_request_id_t header{};
  if (!took(rcl_action_take_goal_response(handle_.get(), &header, &response),
            RCL_RET_ACTION_CLIENT_TAKE_FAILED)) {
    return false;
  }
  if (const auto goal = unanswered_.extract(header.sequence_number); goal && response.accepted) {
    node_.on_accepted(index_, goal.mapped().id);
    GetResult::Request request;
    write_uuid(request.goal_id.uuid.data(), goal.mapped().id);
    std::int64_t sequence = 0;
    check(rcl_action_send_result_request(handle_.get(), &request, &sequence),
          "asking for a result");
  }
  return true;
}

bool ActionClient::take_result() {
  GetResult::Response response;
  rmw_request_id_t header{};
  if (!took(rcl_action_take_result_response(handle_.get(), &header, &response),
            RCL_RET_ACTION_CLIENT_TAKE_FAILED)) {
    return false;
  }
  if (response.status == GoalStatus::STATUS_SUCCEEDED) {
    node_.on_reply(index_, id_of_reply(response.result));
  }
  return true;
}

bool ActionClient::take_status() {
  GoalStatusArray status;
  return took(rcl_action_take_status(handle_.get(), &status), RCL_RET_ACTION_CLIENT_TAKE_FAILED);
}

ActionServer::ActionServer(const Home& home, Node& node, std::size_t index)
    : node_(node),
      index_(index),
      handle_(
          "creating an action server", rcl_action_get_zero_initialized_server(),
          [&](auto* server) {
            const ServiceRow& row = node.row().servers[index];
            auto options = rcl_action_server_get_default_options();
            options.goal_service_qos = options.result_service_qos = qos_of(row.topic);
            options.result_timeout.nanoseconds = row.timeout_ns;
            return rcl_action_server_init(server, &home.ros_node, &home.clock,
                                          get_action_type_support_handle<Sum>(),
                                          row.topic.name.c_str(), &options);
          },
          [&ros_node = home.ros_node](auto* server) {
            return rcl_action_server_fini(server, &ros_node);
          }) {
  registration_ = home.loop.add(node, *this);
}

ActionServer::~ActionServer() {
  for (auto& [id, goal] : goals_) {
    if (rcl_action_goal_handle_fini(&goal.handle) != RCL_RET_OK) {
      rcl_reset_error();
    }
  }
}

std::vector<Composite::Channel> ActionServer::channels() {
  const auto* server = handle_.get();
  // No listener tells of expiry, so each goal clears out the old ones once it is answered.
  const auto take_and_expire = [this] {
    const bool taken = take_result_request();
    expire();
    return taken;
  };
  return {
      channel(server, rcl_action_server_set_goal_service_callback, [this] { return take_goal(); }),
      channel(server, rcl_action_server_set_result_service_callback, take_and_expire)};
}

WaitSetSize ActionServer::size() const {
  return size_of(handle_.get(), rcl_action_server_wait_set_get_num_entities);
}

void ActionServer::add_to(rcl_wait_set_t& set) const {
  check(rcl_action_wait_set_add_action_server(&set, handle_.get(), nullptr),
        "filling the wait set");
}

void ActionServer::serve(const rcl_wait_set_t& set) {
  bool goal = false;
  bool cancel = false;
  bool result = false;
  bool expired = false;
  check(rcl_action_server_wait_set_get_entities_ready(&set, handle_.get(), &goal, &cancel, &result,
                                                      &expired),
        "reading the wait set");
  if (goal) {
    take_goal();
  }
  if (result) {
    take_result_request();
  }
  if (expired) {
    expire();
  }
}

bool ActionServer::take_goal() {
  SendGoal::Request request;
  rmw_request_id_t header{};
  if (!took(rcl_action_take_goal_request(handle_.get(), &header, &request),
            RCL_RET_ACTION_SERVER_TAKE_FAILED)) {
    return false;
  }
  const MessageId id = id_of_request(request.goal);
  node_.on_request(index_, id);
  SendGoal::Response response;
  response.accepted = goals_.count(id) == 0;
  check_reply(rcl_action_send_goal_response(handle_.get(), &header, &response));
  if (!response.accepted) {
    return true;
  }
  auto info = rcl_action_get_zero_initialized_goal_info();
  write_uuid(info.goal_id.uuid, id);
  const rcl_action_goal_handle_t* accepted = rcl_action_accept_new_goal(handle_.get(), &info);
  if (accepted == nullptr) {
    throw std::runtime_error(std::string("accepting a goal: ") + rcl_get_error_string().str);
  }
  Goal& goal = goals_[id];
  goal.handle = *accepted;
  check(rcl_action_update_goal_state(&goal.handle, GOAL_EVENT_EXECUTE), "starting a goal");
  publish_status();
  node_.answer(index_, id, [&] { fill_reply(goal.result, request.goal); });
  check(rcl_action_update_goal_state(&goal.handle, GOAL_EVENT_SUCCEED), "finishing a goal");
  publish_status();
  check(rcl_action_notify_goal_done(handle_.get()), "finishing a goal");
  return true;
}

bool ActionServer::take_result_request() {
  GetResult::Request request;
  rmw_request_id_t header{};
  if (!took(rcl_action_take_result_request(handle_.get(), &header, &request),
            RCL_RET_ACTION_SERVER_TAKE_FAILED)) {
    return false;
  }
  GetResult::Response response;
  if (const auto goal = goals_.find(read_uuid(request.goal_id.uuid.data())); goal != goals_.end()) {
    response.status = GoalStatus::STATUS_SUCCEEDED;
    response.result = goal->second.result;
  }
  check_reply(rcl_action_send_result_response(handle_.get(), &header, &response));
  return true;
}

// rcl lists the goals in C's message type, and this publisher has C++'s.
void ActionServer::publish_status() {
  const Handle<rcl_action_goal_status_array_t> listed(
      "listing goals", rcl_action_get_zero_initialized_goal_status_array(),
      [&](auto* array) { return rcl_action_get_goal_status_array(handle_.get(), array); },
      rcl_action_goal_status_array_fini);
  const auto& list = listed.get()->msg.status_list;
  GoalStatusArray message;
  message.status_list.resize(list.size);
  for (std::size_t index = 0; index < list.size; ++index) {
    GoalStatus& status = message.status_list[index];
    const auto& info = list.data[index].goal_info;
    write_uuid(status.goal_info.goal_id.uuid.data(), read_uuid(info.goal_id.uuid));
    status.goal_info.stamp.sec = info.stamp.sec;
    status.goal_info.stamp.nanosec = info.stamp.nanosec;
    status.status = list.data[index].status;
  }
  check(rcl_action_publish_status(handle_.get(), &message), "publishing the goals' status");
}

void ActionServer::expire() {
  for (std::size_t count = 1; count > 0;) {
    auto info = rcl_action_get_zero_initialized_goal_info();
    check(rcl_action_expire_goals(handle_.get(), &info, 1, &count), "expiring goals");
    if (count > 0) {
      auto goal = goals_.extract(read_uuid(info.goal_id.uuid));
      check(rcl_action_goal_handle_fini(&goal.mapped().handle), "expiring goals");
    }
  }
}

}  // namespace rosbench
