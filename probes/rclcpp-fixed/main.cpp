// The rclcpp stack with fixed-size types, on the heap, preallocated or loaned.
#include <cstdint>
#include <map>
#include <memory>
#include <rosbench_interfaces/msg/bytes1_k.hpp>
#include <rosbench_interfaces/msg/bytes1_m.hpp>
#include <rosbench_interfaces/msg/bytes64_k.hpp>
#include <rosbench_interfaces/msg/bytes8_m.hpp>
#include <rosbench_interfaces/msg/lidar_frame.hpp>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "../rclcpp/rclcpp_stack.hpp"
#include "endpoints.hpp"
#include "rosbench/probe.hpp"

namespace rosbench {
namespace {

class FixedStack : public RclcppStack {
 public:
  explicit FixedStack(const Table& table) : RclcppStack(table), allocation_(table.allocation) {}

  static std::vector<std::string> type_names() {
    std::vector<std::string> names;
    for (const auto& [name, makers] : types()) {
      names.push_back(name);
    }
    return names;
  }

  std::unique_ptr<Publisher> advertise(Node& node, const EndpointRow& row) override {
    return (this->*makers_of(row.topic).publisher)(node, row.topic);
  }

  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t index) override {
    return (this->*makers_of(node.row().subscriptions[index].topic).subscription)(node, index);
  }

  std::map<std::string, std::string> evidence() const override {
    auto evidence = RclcppStack::evidence();
    evidence["preallocated_at"] = addresses_;
    return evidence;
  }

 private:
  struct Makers {
    std::unique_ptr<Publisher> (FixedStack::*publisher)(Node&, const TopicRow&);
    std::unique_ptr<Endpoint> (FixedStack::*subscription)(Node&, std::size_t);
  };

  template <typename T>
  static Makers makers() {
    return {&FixedStack::make_publisher<T>, &FixedStack::make_subscription<T>};
  }

  static std::map<std::string, Makers> types() {
    using namespace rosbench_interfaces::msg;
    return {{"rosbench_interfaces/Bytes1K", makers<Bytes1K>()},
            {"rosbench_interfaces/Bytes64K", makers<Bytes64K>()},
            {"rosbench_interfaces/Bytes1M", makers<Bytes1M>()},
            {"rosbench_interfaces/Bytes8M", makers<Bytes8M>()},
            {"rosbench_interfaces/LidarFrame", makers<LidarFrame>()}};
  }

  static Makers makers_of(const TopicRow& topic) {
    if (types().count(topic.type) == 0) {
      throw std::invalid_argument("unknown message type " + topic.type);
    }
    return types().at(topic.type);
  }

  template <typename T>
  std::shared_ptr<T> preallocate() {
    auto message = std::make_shared<T>();
    addresses_ += std::to_string(reinterpret_cast<std::uintptr_t>(message.get())) + " ";
    return message;
  }

  template <typename T>
  std::unique_ptr<Publisher> make_publisher(Node& node, const TopicRow& topic) {
    if (allocation_ == "loaned") {
      return std::make_unique<LoaningPublisher<T>>(home_of(node), topic);
    }
    if (allocation_ == "preallocated") {
      return std::make_unique<PreallocatedPublisher<T>>(home_of(node), topic, preallocate<T>());
    }
    return std::make_unique<HeapPublisher<T>>(home_of(node), topic);
  }

  template <typename T>
  std::unique_ptr<Endpoint> make_subscription(Node& node, std::size_t index) {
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
       rosbench::FixedStack::type_names()},
      [](auto& table) { return std::make_unique<rosbench::FixedStack>(table); });
}
