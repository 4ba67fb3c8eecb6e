// The rcl probe for graphs of topics.
#include "playing_stack.hpp"
#include "rcl_stack.hpp"

int main(int argc, char** argv) {
  using namespace rosbench;
  return probe_main(argc, argv, RclStack::description(),
                    [](const Table& table) -> std::unique_ptr<Stack> {
                      if (table.tape.empty()) {
                        return std::make_unique<RclStack>(table);
                      }
                      return std::make_unique<PlayingStack>(table);
                    });
}
