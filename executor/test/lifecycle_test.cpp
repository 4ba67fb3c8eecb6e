// A lifecycle node frees the handles of its services before it destroys the services.
#include <lifecycle_msgs/srv/get_state.hpp>
#include <rclcpp_lifecycle/lifecycle_node.hpp>

#include "behaviour.hpp"

namespace event_queue_executor {
namespace {

using GetState = lifecycle_msgs::srv::GetState;

struct Lifecycle : Behaviour {
  Lifecycle() {
    managed = std::make_shared<rclcpp_lifecycle::LifecycleNode>("managed", node->get_namespace());
    base = managed->get_node_base_interface();
    executor->add_node(managed->get_node_base_interface());
    const auto client = node->create_client<GetState>("managed/get_state");
    EXPECT_TRUE(client->wait_for_service(20s));
    spin();
    auto response = client->async_send_request(std::make_shared<GetState::Request>());
    EXPECT_EQ(response.get()->current_state.label, "unconfigured");
  }

  bool is_gone() {
    return eventually([this] { return base.expired() && !in_graph("managed/get_state"); });
  }

  rclcpp_lifecycle::LifecycleNode::SharedPtr managed;
  Executor::NodeBase::WeakPtr base;
};

TEST_P(Lifecycle, TheNodeGoesBeforeTheExecutorAfterShutdown) {
  rclcpp::shutdown();
  spinner.join();
  managed.reset();
  executor.reset();
  EXPECT_TRUE(base.expired());
}

TEST_P(Lifecycle, TheNodeGoesAfterTheExecutor) {
  stop();
  executor.reset();
  managed.reset();
  EXPECT_TRUE(is_gone());
}

TEST_P(Lifecycle, TheNodeGoesBetweenSpinsWithRequestsPending) {
  stop();
  {
    const Flood requests = flood<GetState>("managed/get_state");
    settle();
    managed.reset();
  }
  executor->spin_some();
  EXPECT_TRUE(is_gone());
}

TEST_P(Lifecycle, TheNodeGoesInACallback) {
  in_a_callback([this] { managed.reset(); });
  EXPECT_TRUE(is_gone());
}

ON_EVERY_EXECUTOR(Lifecycle);

}  // namespace
}  // namespace event_queue_executor
