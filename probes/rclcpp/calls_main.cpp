// The rclcpp probe for graphs that also have services or actions.
#include "actions.hpp"
#include "rosbench/calling_stack.hpp"
#include "services.hpp"
#include "standard_stack.hpp"

int main(int argc, char** argv) {
  using namespace rosbench;
  using Calling =
      CallingStack<StandardStack, ServiceClient, ServiceServer, ActionClient, ActionServer>;
  return probe_main(argc, argv, Calling::description(),
                    [](auto& table) { return std::make_unique<Calling>(table); });
}
