// A floor between processes: one thread, a ring for each publisher, and a futex to wake the reader.
#include <algorithm>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "../floor/floor_stack.hpp"
#include "endpoints.hpp"
#include "rosbench/probe.hpp"

namespace rosbench {
namespace {

class FutexStack : public FloorStack {
 public:
  FutexStack() { allow_many_descriptors(); }

  std::unique_ptr<Publisher> advertise(Node& /*node*/, const EndpointRow& row) override {
    return std::make_unique<FutexPublisher>(roster_, row.topic);
  }

  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t subscription) override {
    auto made = std::make_unique<FutexSubscription>(roster_, memory_, node, subscription);
    subscriptions_.push_back(made.get());
    return made;
  }

  Evidence evidence() const override { return {{"transport", "futex"}}; }

  void spin() override {
    while (!stopped()) {
      deliver();
      if (!timers().run_next()) {
        doorbell_.wait(timers().next_due(), [this] { return stopped() || has_work(); });
      }
    }
  }

  void spin_now(Spin /*how*/) override { deliver(); }

 private:
  void wake() override { doorbell_.ring(); }

  void deliver() {
    for (FutexSubscription* each : subscriptions_) {
      each->deliver();
    }
  }

  bool has_work() const {
    return std::any_of(subscriptions_.begin(), subscriptions_.end(),
                       [](const auto* each) { return each->has_work(); });
  }

  Roster roster_;
  Memory memory_ = make_memory(sizeof(Doorbell));
  Doorbell& doorbell_ = *new (memory_.mapping.get()) Doorbell;
  std::vector<FutexSubscription*> subscriptions_;
};

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  return rosbench::probe_main(argc, argv, {"floor-futex", {"per-node", "single"}, {}, {}},
                              [](auto&) { return std::make_unique<rosbench::FutexStack>(); });
}
