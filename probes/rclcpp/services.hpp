// The two ends of a service on rclcpp. The client is asynchronous, with a callback for the reply.
#pragma once

#include <chrono>
#include <memory>
#include <rclcpp/rclcpp.hpp>
#include <utility>

#include "rosbench/call_types.hpp"
#include "rosbench/node.hpp"
#include "rosbench/rcl_support.hpp"

namespace rosbench {

template <typename T>
class ServiceClient : public Client {
 public:
  ServiceClient(rclcpp::Node& ros_node, Node& node, std::size_t index)
      : node_(node),
        index_(index),
        service_(node.row().clients[index].topic),
        client_(ros_node.create_client<T>(service_.name, qos_of(service_))) {}

  std::size_t matched() const override { return client_->service_is_ready() ? 1 : 0; }

  const void* prepare(MessageId id) override {
    request_ = std::make_shared<typename T::Request>();
    fill_request(*request_, id, service_);
    return request_.get();
  }

  void send() override {
    client_->async_send_request(std::move(request_),
                                [this](typename rclcpp::Client<T>::SharedFuture reply) {
                                  node_.on_reply(index_, id_of_reply(*reply.get()));
                                });
  }

  std::size_t prune(Nanos age) override {
    return client_->prune_requests_older_than(std::chrono::system_clock::now() -
                                              std::chrono::nanoseconds(age));
  }

 private:
  Node& node_;
  std::size_t index_;
  const TopicRow& service_;
  typename rclcpp::Client<T>::SharedPtr client_;
  std::shared_ptr<typename T::Request> request_;
};

template <typename T>
class ServiceServer : public Server {
 public:
  ServiceServer(rclcpp::Node& ros_node, Node& node, std::size_t index) {
    const TopicRow& service = node.row().servers[index].topic;
    server_ = ros_node.create_service<T>(
        service.name,
        [&node, index](std::shared_ptr<typename T::Request> request,
                       std::shared_ptr<typename T::Response> reply) {
          const MessageId id = id_of_request(*request);
          node.on_request(index, id);
          node.answer(index, id, [&] { fill_reply(*reply, *request); });
        },
        qos_of(service));
  }

 private:
  typename rclcpp::Service<T>::SharedPtr server_;
};

}  // namespace rosbench
