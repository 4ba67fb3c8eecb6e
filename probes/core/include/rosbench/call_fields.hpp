// How the types of probes/call-interfaces are filled and where their ids go, in ROS 1 and 2 alike.
#pragma once

#include <cstdint>
#include <type_traits>

#include "rosbench/message.hpp"
#include "rosbench/table.hpp"
#include "rosbench/type_list.hpp"

namespace rosbench {

template <typename AddTwoInts, typename Echo>
struct ServiceTypeList {
  template <typename Visitor>
  static void for_each(const Visitor& visit) {
    visit("rosbench_calls/AddTwoInts", TypeTag<AddTwoInts>{});
    visit("rosbench_calls/Echo", TypeTag<Echo>{});
  }
};

// Echo has an id and bytes. In AddTwoInts and Sum the id is the first integer, and the second is 1.
template <typename T, typename = void>
inline constexpr bool kOfEcho = false;
template <typename T>
inline constexpr bool kOfEcho<T, std::void_t<decltype(T::data)>> = true;

template <typename Request>
void fill_request(Request& request, MessageId id, const TopicRow& service) {
  if constexpr (kOfEcho<Request>) {
    request.id = id;
    request.data.assign(service.bytes, kFillByte);
  } else {
    request.a = static_cast<std::int64_t>(id);
    request.b = 1;
  }
}

template <typename Request>
MessageId id_of_request(const Request& request) {
  if constexpr (kOfEcho<Request>) {
    return request.id;
  } else {
    return static_cast<MessageId>(request.a);
  }
}

template <typename Reply, typename Request>
void fill_reply(Reply& reply, const Request& request) {
  if constexpr (kOfEcho<Reply>) {
    reply.id = request.id;
    reply.data.assign(request.data.size(), kFillByte);
  } else {
    reply.sum = request.a + request.b;
  }
}

template <typename Reply>
MessageId id_of_reply(const Reply& reply) {
  if constexpr (kOfEcho<Reply>) {
    return reply.id;
  } else {
    return static_cast<MessageId>(reply.sum - 1);
  }
}

}  // namespace rosbench
