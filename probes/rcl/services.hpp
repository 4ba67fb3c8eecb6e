// The two ends of a service on rcl. A reply names its call, so the client keeps nothing to prune.
#pragma once

#include <rcl/graph.h>
#include <rcl/rcl.h>

#include <cstdint>
#include <memory>
#include <rosidl_typesupport_cpp/service_type_support.hpp>

#include "handle.hpp"
#include "loop.hpp"
#include "rosbench/call_types.hpp"

namespace rosbench {

using rosidl_typesupport_cpp::get_service_type_support_handle;

template <typename T>
class ServiceClient : public Client {
 public:
  ServiceClient(const Home& home, Node& node, std::size_t index)
      : ros_node_(home.ros_node),
        node_(node),
        index_(index),
        service_(node.row().clients[index].topic),
        handle_(
            "creating a client", rcl_get_zero_initialized_client(),
            [&](auto* client) {
              auto options = rcl_client_get_default_options();
              options.qos = qos_of(service_);
              return rcl_client_init(client, &ros_node_, get_service_type_support_handle<T>(),
                                     service_.name.c_str(), &options);
            },
            [this](auto* client) { return rcl_client_fini(client, &ros_node_); }),
        registration_(home.loop.add(node, *handle_.get(), [this] { return take(); })) {}

  std::size_t matched() const override {
    bool available = false;
    check(rcl_service_server_is_available(&ros_node_, handle_.get(), &available),
          "looking for a server");
    return available ? 1 : 0;
  }

  const void* prepare(MessageId id) override {
    request_ = std::make_unique<typename T::Request>();
    fill_request(*request_, id, service_);
    return request_.get();
  }

  void send() override {
    std::int64_t sequence = 0;
    check(rcl_send_request(handle_.get(), request_.get(), &sequence), "calling");
    request_.reset();
  }

 private:
  bool take() {
    typename T::Response reply;
    rmw_request_id_t header{};
    if (!took(rcl_take_response(handle_.get(), &header, &reply), RCL_RET_CLIENT_TAKE_FAILED)) {
      return false;
    }
    node_.on_reply(index_, id_of_reply(reply));
    return true;
  }

  rcl_node_t& ros_node_;
  Node& node_;
  std::size_t index_;
  const TopicRow& service_;
  std::unique_ptr<typename T::Request> request_;
  Handle<rcl_client_t> handle_;
  Registration registration_;
};

template <typename T>
class ServiceServer : public Server {
 public:
  ServiceServer(const Home& home, Node& node, std::size_t index)
      : node_(node),
        index_(index),
        handle_(
            "creating a service", rcl_get_zero_initialized_service(),
            [&](auto* server) {
              const TopicRow& service = node.row().servers[index].topic;
              auto options = rcl_service_get_default_options();
              options.qos = qos_of(service);
              return rcl_service_init(server, &home.ros_node, get_service_type_support_handle<T>(),
                                      service.name.c_str(), &options);
            },
            [&ros_node = home.ros_node](auto* server) {
              return rcl_service_fini(server, &ros_node);
            }),
        registration_(home.loop.add(node, *handle_.get(), [this] { return take(); })) {}

 private:
  bool take() {
    typename T::Request request;
    rmw_request_id_t header{};
    if (!took(rcl_take_request(handle_.get(), &header, &request), RCL_RET_SERVICE_TAKE_FAILED)) {
      return false;
    }
    const MessageId id = id_of_request(request);
    node_.on_request(index_, id);
    typename T::Response reply;
    node_.answer(index_, id, [&] { fill_reply(reply, request); });
    check_reply(rcl_send_response(handle_.get(), &header, &reply));
    return true;
  }

  Node& node_;
  std::size_t index_;
  Handle<rcl_service_t> handle_;
  Registration registration_;
};

}  // namespace rosbench
