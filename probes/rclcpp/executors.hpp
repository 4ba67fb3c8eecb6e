// The executors that a suite can name.
#pragma once

#include <memory>
#include <rclcpp/rclcpp.hpp>
#include <string>
#include <vector>

#include "event_queue_executor/executor.hpp"
#include "rosbench/endpoint.hpp"
#include "rosbench/event_queue_modes.hpp"
#include "rosbench/table.hpp"

// rclcpp has had an events executor of its own since Iron.
#if __has_include(<rclcpp/experimental/executors/events_executor/events_executor.hpp>)
#include <rclcpp/experimental/executors/events_executor/events_executor.hpp>
#define ROSBENCH_HAS_EVENTS_EXECUTOR
#endif

namespace rosbench {

inline std::vector<std::string> executor_names() {
  std::vector<std::string> names{"single-threaded", "multi-threaded", "static-single-threaded"};
  for (const auto& [name, mode] : event_queue_modes()) {
    names.push_back(name);
  }
#ifdef ROSBENCH_HAS_EVENTS_EXECUTOR
  names.emplace_back("events");
#endif
  return names;
}

inline std::unique_ptr<rclcpp::Executor> make_executor(const Table& table) {
  using namespace rclcpp::executors;
  if (table.executor == "single-threaded") {
    return std::make_unique<SingleThreadedExecutor>();
  }
  if (table.executor == "multi-threaded") {
    return std::make_unique<MultiThreadedExecutor>(rclcpp::ExecutorOptions(), table.threads);
  }
  if (table.executor == "static-single-threaded") {
    return std::make_unique<StaticSingleThreadedExecutor>();
  }
  if (event_queue_modes().count(table.executor) > 0) {
    return std::make_unique<event_queue_executor::Executor>(event_queue_modes().at(table.executor));
  }
#ifdef ROSBENCH_HAS_EVENTS_EXECUTOR
  if (table.executor == "events") {
    return std::make_unique<rclcpp::experimental::executors::EventsExecutor>();
  }
#endif
  throw std::invalid_argument("rclcpp has no executor " + table.executor);
}

// Read from the object that spins, not from the table that asked for it.
inline Evidence executor_evidence(rclcpp::Executor& executor) {
  using namespace rclcpp::executors;
  if (auto* pool = dynamic_cast<MultiThreadedExecutor*>(&executor)) {
    return {{"executor", "multi-threaded"},
            {"threads", std::to_string(pool->get_number_of_threads())}};
  }
  if (auto* ours = dynamic_cast<event_queue_executor::Executor*>(&executor)) {
    return {{"executor", name_of(ours->timer_mode())}};
  }
#ifdef ROSBENCH_HAS_EVENTS_EXECUTOR
  if (dynamic_cast<rclcpp::experimental::executors::EventsExecutor*>(&executor) != nullptr) {
    return {{"executor", "events"}};
  }
#endif
  const bool is_static = dynamic_cast<StaticSingleThreadedExecutor*>(&executor) != nullptr;
  return {{"executor", is_static ? "static-single-threaded" : "single-threaded"}};
}

}  // namespace rosbench
