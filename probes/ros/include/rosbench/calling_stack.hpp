// A ROS 2 stack with its services and actions added.
#pragma once

#include <cstddef>
#include <memory>

#include "rosbench/call_types.hpp"
#include "rosbench/probe.hpp"

namespace rosbench {

// Each end is made from the base's home_of(node), the node and its row's index.
template <typename Base, template <typename> class ServiceClient,
          template <typename> class ServiceServer, typename ActionClient, typename ActionServer>
class CallingStack : public Base {
 public:
  using Base::Base;

  std::unique_ptr<Client> add_client(Node& node, std::size_t client) override {
    return make<Client, ServiceClient, ActionClient>(node, node.row().clients[client], client);
  }

  std::unique_ptr<Endpoint> add_server(Node& node, std::size_t server) override {
    return make<Endpoint, ServiceServer, ActionServer>(node, node.row().servers[server], server);
  }

 private:
  template <typename End, template <typename> class OfService, typename OfAction>
  std::unique_ptr<End> make(Node& node, const ServiceRow& row, std::size_t index) {
    if (row.carrier == Carrier::kAction) {
      return std::make_unique<OfAction>(this->home_of(node), node, index);
    }
    return make_one_of<ServiceTypes, End, OfService>(row.topic.type, this->home_of(node), node,
                                                     index);
  }
};

}  // namespace rosbench
