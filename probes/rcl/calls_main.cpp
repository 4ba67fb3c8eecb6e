// The rcl probe for graphs that also have services or actions.
#include "actions.hpp"
#include "rcl_stack.hpp"
#include "services.hpp"

namespace rosbench {
namespace {

class CallingStack : public RclStack {
 public:
  using RclStack::RclStack;

  std::unique_ptr<Client> add_client(Node& node, std::size_t client) override {
    const ServiceRow& row = node.row().clients[client];
    if (row.carrier == Carrier::kAction) {
      return std::make_unique<ActionClient>(home_of(node), node, client);
    }
    return make_for_service<Client, ServiceClient>(row.topic.type, home_of(node), node, client);
  }

  std::unique_ptr<Endpoint> add_server(Node& node, std::size_t server) override {
    const ServiceRow& row = node.row().servers[server];
    if (row.carrier == Carrier::kAction) {
      return std::make_unique<ActionServer>(home_of(node), node, server);
    }
    return make_for_service<Endpoint, ServiceServer>(row.topic.type, home_of(node), node, server);
  }
};

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  using rosbench::CallingStack;
  return rosbench::probe_main(argc, argv, CallingStack::description(),
                              [](auto& table) { return std::make_unique<CallingStack>(table); });
}
