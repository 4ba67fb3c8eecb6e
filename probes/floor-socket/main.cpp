// A floor between processes: one thread, and a Unix socket from each publisher to each
// subscription.
#include <memory>
#include <string>

#include "../floor/floor_stack.hpp"
#include "endpoints.hpp"
#include "rosbench/probe.hpp"

namespace rosbench {
namespace {

class SocketStack : public FloorStack {
 public:
  SocketStack() { allow_many_descriptors(); }

  std::unique_ptr<Publisher> advertise(Node& /*node*/, const EndpointRow& row) override {
    return std::make_unique<SocketPublisher>(roster_, poller_, row.topic);
  }

  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t subscription) override {
    return std::make_unique<SocketSubscription>(roster_, poller_, node, subscription);
  }

  Evidence evidence() const override { return {{"transport", "unix-socket"}}; }

  void spin() override {
    while (!stopped()) {
      timers().run_next();
      poller_.run(timers().next_due());
    }
  }

  void spin_now(Spin /*how*/) override { poller_.run(0); }

 private:
  void wake() override { poller_.interrupt(); }

  Roster roster_;
  Poller poller_;
};

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  return rosbench::probe_main(argc, argv, {"floor-socket", {"per-node", "single"}, {}, {}},
                              [](auto&) { return std::make_unique<rosbench::SocketStack>(); });
}
