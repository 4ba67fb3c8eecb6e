// The rcl probe for graphs that also have services or actions.
#include "actions.hpp"
#include "rcl_stack.hpp"
#include "rosbench/calling_stack.hpp"
#include "services.hpp"

int main(int argc, char** argv) {
  using namespace rosbench;
  using Calling = CallingStack<RclStack, ServiceClient, ServiceServer, ActionClient, ActionServer>;
  return probe_main(argc, argv, Calling::description(),
                    [](auto& table) { return std::make_unique<Calling>(table); });
}
