// The service and action types that the ROS 2 probes use: how each is filled and where its id goes.
#pragma once

#include <cstdint>
#include <memory>
#include <rosbench_calls/action/sum.hpp>
#include <rosbench_calls/srv/add_two_ints.hpp>
#include <rosbench_calls/srv/echo.hpp>
#include <stdexcept>
#include <string>

#include "rosbench/message.hpp"
#include "rosbench/table.hpp"

namespace rosbench {

using rosbench_calls::action::Sum;
using rosbench_calls::srv::AddTwoInts;
using rosbench_calls::srv::Echo;

// Builds an Implementation<T> for the service type T that `type` names.
template <typename Base, template <typename> class Implementation, typename... Arguments>
std::unique_ptr<Base> make_for_service(const std::string& type, Arguments&... arguments) {
  if (type == "rosbench_calls/AddTwoInts") {
    return std::make_unique<Implementation<AddTwoInts>>(arguments...);
  }
  if (type == "rosbench_calls/Echo") {
    return std::make_unique<Implementation<Echo>>(arguments...);
  }
  throw std::invalid_argument("unknown service type " + type);
}

// For AddTwoInts and Sum alike. The id is the first integer, and the second is 1.
template <typename Request>
void fill_request(Request& request, MessageId id, const TopicRow& /*service*/) {
  request.a = static_cast<std::int64_t>(id);
  request.b = 1;
}

template <typename Request>
MessageId id_of_request(const Request& request) {
  return static_cast<MessageId>(request.a);
}

template <typename Reply, typename Request>
void fill_reply(Reply& reply, const Request& request) {
  reply.sum = request.a + request.b;
}

template <typename Reply>
MessageId id_of_reply(const Reply& reply) {
  return static_cast<MessageId>(reply.sum - 1);
}

inline void fill_request(Echo::Request& request, MessageId id, const TopicRow& service) {
  request.id = id;
  request.data.assign(service.bytes, kFillByte);
}

inline MessageId id_of_request(const Echo::Request& request) { return request.id; }

inline void fill_reply(Echo::Response& reply, const Echo::Request& request) {
  reply.id = request.id;
  reply.data.assign(request.data.size(), kFillByte);
}

inline MessageId id_of_reply(const Echo::Response& reply) { return reply.id; }

}  // namespace rosbench
