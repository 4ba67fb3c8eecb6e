// The rcl probe for graphs of topics.
#include "rcl_stack.hpp"

int main(int argc, char** argv) {
  using rosbench::RclStack;
  return rosbench::probe_main(argc, argv, RclStack::description(),
                              [](auto& table) { return std::make_unique<RclStack>(table); });
}
