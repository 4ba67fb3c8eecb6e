// A floor between processes: one thread, and a Unix socket from each publisher to each
// subscription.
#include <atomic>
#include <map>
#include <memory>
#include <string>

#include "endpoints.hpp"
#include "rosbench/probe.hpp"

namespace rosbench {
namespace {

class SocketStack : public Stack {
 public:
  SocketStack() { allow_many_descriptors(); }

  void add_node(Node& /*node*/) override {}

  std::unique_ptr<Publisher> advertise(Node& /*node*/, const EndpointRow& row) override {
    return std::make_unique<SocketPublisher>(roster_, poller_, row.topic);
  }

  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t subscription) override {
    return std::make_unique<SocketSubscription>(roster_, poller_, node, subscription);
  }

  std::map<std::string, std::string> evidence() const override {
    return {{"transport", "unix-socket"}};
  }

  void add_timer(Node& node, std::size_t callback, Nanos first_due) override {
    timers_.add(node, callback, first_due);
  }

  void spin() override {
    while (!stopped_) {
      timers_.run_next();
      poller_.run(timers_.next_due());
    }
  }

  void spin_now(Spin /*how*/) override { poller_.run(0); }

  void stop() override {
    stopped_ = true;
    poller_.interrupt();
  }

 private:
  Roster roster_;
  Poller poller_;
  Timers timers_;
  std::atomic<bool> stopped_{false};
};

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  return rosbench::probe_main(argc, argv, {"floor-socket", {"per-node", "single"}, {}, {}},
                              [](auto&) { return std::make_unique<rosbench::SocketStack>(); });
}
