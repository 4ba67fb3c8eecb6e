// The rclcpp probe for graphs of topics.
#include "standard_stack.hpp"

int main(int argc, char** argv) {
  using rosbench::StandardStack;
  return rosbench::probe_main(argc, argv, StandardStack::description(),
                              [](auto& table) { return std::make_unique<StandardStack>(table); });
}
