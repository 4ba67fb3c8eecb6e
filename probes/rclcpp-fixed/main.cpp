// The rclcpp stack with fixed-size types, on the heap, preallocated or loaned.
#include <cstdint>
#include <memory>
#include <rosbench_interfaces/msg/bytes1_k.hpp>
#include <rosbench_interfaces/msg/bytes1_m.hpp>
#include <rosbench_interfaces/msg/bytes64_k.hpp>
#include <rosbench_interfaces/msg/bytes8_m.hpp>
#include <rosbench_interfaces/msg/lidar_frame.hpp>
#include <string>
#include <utility>

#include "../rclcpp/rclcpp_stack.hpp"
#include "endpoints.hpp"
#include "rosbench/probe.hpp"
#include "rosbench/type_list.hpp"

namespace rosbench {
namespace {

struct FixedTypes {
  template <typename Visitor>
  static void for_each(const Visitor& visit) {
    using namespace rosbench_interfaces::msg;
    visit("rosbench_interfaces/Bytes1K", TypeTag<Bytes1K>{});
    visit("rosbench_interfaces/Bytes64K", TypeTag<Bytes64K>{});
    visit("rosbench_interfaces/Bytes1M", TypeTag<Bytes1M>{});
    visit("rosbench_interfaces/Bytes8M", TypeTag<Bytes8M>{});
    visit("rosbench_interfaces/LidarFrame", TypeTag<LidarFrame>{});
  }
};

class FixedStack : public RclcppStack {
 public:
  explicit FixedStack(const Table& table) : RclcppStack(table), allocation_(table.allocation) {}

  std::unique_ptr<Publisher> advertise(Node& node, const EndpointRow& row) override {
    return made_for<FixedTypes, Publisher>(
        row.topic.type, [&](auto tag) { return this->make_publisher(tag, node, row.topic); });
  }

  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t index) override {
    return made_for<FixedTypes, Endpoint>(
        node.row().subscriptions[index].topic.type,
        [&](auto tag) { return this->make_subscription(tag, node, index); });
  }

  Evidence evidence() const override {
    auto evidence = RclcppStack::evidence();
    evidence["preallocated_at"] = addresses_;
    return evidence;
  }

 private:
  template <typename T>
  std::shared_ptr<T> preallocate() {
    auto message = std::make_shared<T>();
    addresses_ += std::to_string(reinterpret_cast<std::uintptr_t>(message.get())) + " ";
    return message;
  }

  template <typename T>
  std::unique_ptr<Publisher> make_publisher(TypeTag<T> /*tag*/, Node& node, const TopicRow& topic) {
    if (allocation_ == "loaned") {
      return std::make_unique<LoaningPublisher<T>>(home_of(node), topic);
    }
    if (allocation_ == "preallocated") {
      return std::make_unique<PreallocatedPublisher<T>>(home_of(node), topic, preallocate<T>());
    }
    return std::make_unique<HeapPublisher<T>>(home_of(node), topic);
  }

  template <typename T>
  std::unique_ptr<Endpoint> make_subscription(TypeTag<T> /*tag*/, Node& node, std::size_t index) {
    auto strategy = MemoryStrategy<T>::create_default();
    if (allocation_ == "preallocated") {
      strategy = std::make_shared<PreallocatedStrategy<T>>(preallocate<T>());
    }
    return std::make_unique<FixedSubscription<T>>(home_of(node), node, index, std::move(strategy));
  }

  std::string allocation_;
  std::string addresses_;
};

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  return rosbench::probe_main(
      argc, argv,
      {"rclcpp-fixed",
       {"per-node"},
       rosbench::executor_names(),
       rosbench::names_of<rosbench::FixedTypes>()},
      [](auto& table) { return std::make_unique<rosbench::FixedStack>(table); });
}
