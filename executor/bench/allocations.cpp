// Prints the heap allocations that the spinning thread makes for one event, publishing left out.
#include <builtin_interfaces/msg/time.hpp>
#include <cstdio>
#include <rclcpp/rclcpp.hpp>

#include "../test/count_allocations.hpp"
#include "../test/support.hpp"
#include "event_queue_executor/executor.hpp"

namespace event_queue_executor {
namespace {

using Number = builtin_interfaces::msg::Time;
enum class Kind { kTimer, kMessage, kIntraProcess };

double per_event(rclcpp::Executor& executor, Kind kind) {
  constexpr int kWarmUp = 100;
  constexpr int kEvents = 1000;
  const auto node = std::make_shared<rclcpp::Node>(
      "node", isolate(),
      rclcpp::NodeOptions().use_intra_process_comms(kind == Kind::kIntraProcess));
  const auto publisher = node->create_publisher<Number>("numbers", 10);
  int events = 0;
  std::size_t counted = 0;
  std::size_t since = 0;
  const auto on_event = [&] {
    counted += events++ >= kWarmUp ? allocations - since : 0;
    if (events == kWarmUp + kEvents) {
      executor.cancel();
    } else if (kind != Kind::kTimer) {
      publisher->publish(Number());
    }
    since = allocations;
  };
  const auto subscription = node->create_subscription<Number>(
      "numbers", 10, [&](const Number& /*message*/) { on_event(); });
  const auto timer = kind == Kind::kTimer ? node->create_wall_timer(100us, on_event) : nullptr;
  if (!timer && eventually([&] { return publisher->get_subscription_count() > 0; })) {
    publisher->publish(Number());
  }
  executor.add_node(node);
  executor.spin();
  return static_cast<double>(counted) / kEvents;
}

template <typename Kept>
void print_row(const char* name) {
  std::printf("%-16s", name);
  for (const Kind kind : {Kind::kTimer, Kind::kMessage, Kind::kIntraProcess}) {
    Kept executor;
    std::printf(" %14.1f", per_event(executor, kind));
  }
  std::printf("\n");
}

}  // namespace
}  // namespace event_queue_executor

int main() {  // NOLINT(bugprone-exception-escape)
  using namespace event_queue_executor;
  isolate();
  rclcpp::init(0, nullptr);
  std::printf("%-16s %14s %14s %14s\n", "allocations", "timer", "message", "intra-process");
  print_row<rclcpp::executors::SingleThreadedExecutor>("single-threaded");
  print_row<rclcpp::executors::StaticSingleThreadedExecutor>("static");
  print_row<Executor>("event queue");
  rclcpp::shutdown();
}
