// An event-queue executor for rclcpp. See the package's README.
#pragma once

#include <chrono>
#include <memory>
#include <rclcpp/executor.hpp>
#include <rclcpp/node.hpp>
#include <vector>

#include "event_queue_executor/core/dispatcher.hpp"

namespace event_queue_executor {

struct Engine;
class Loans;
class Registry;

// A drop-in for rclcpp::executors::SingleThreadedExecutor.
class Executor : public rclcpp::Executor {
 public:
  RCLCPP_SMART_PTR_DEFINITIONS(Executor)
  using NodeBase = rclcpp::node_interfaces::NodeBaseInterface;

  explicit Executor(const rclcpp::ExecutorOptions& options = rclcpp::ExecutorOptions(),
                    TimerMode timer_mode = TimerMode::kFolded);
  explicit Executor(TimerMode timer_mode) : Executor(rclcpp::ExecutorOptions(), timer_mode) {}
  ~Executor() override;

  TimerMode timer_mode() const;

  // As in rclcpp, a cancel() that comes before a spin does not carry over to it.
  void spin() override;
  void spin_some(std::chrono::nanoseconds max_duration = std::chrono::nanoseconds(0)) override;
  void spin_all(std::chrono::nanoseconds max_duration) override;

  // Changes always take effect at once, whatever `notify` says.
  void add_node(NodeBase::SharedPtr node, bool notify = true) override;
  void add_node(std::shared_ptr<rclcpp::Node> node, bool notify = true) override;
  void remove_node(NodeBase::SharedPtr node, bool notify = true) override;
  void remove_node(std::shared_ptr<rclcpp::Node> node, bool notify = true) override;
  void add_callback_group(rclcpp::CallbackGroup::SharedPtr group, NodeBase::SharedPtr node,
                          bool notify = true) override;
  void remove_callback_group(rclcpp::CallbackGroup::SharedPtr group, bool notify = true) override;

  std::vector<rclcpp::CallbackGroup::WeakPtr> get_all_callback_groups() override;
  std::vector<rclcpp::CallbackGroup::WeakPtr> get_manually_added_callback_groups() override;
  std::vector<rclcpp::CallbackGroup::WeakPtr> get_automatically_added_callback_groups_from_nodes()
      override;

 protected:
  void spin_once_impl(std::chrono::nanoseconds timeout) override;

 private:
  class Spinning;

  bool should_go_on();
  void collect();
  void spin_ready(std::chrono::nanoseconds max_duration, bool until_idle, const char* name);

  std::shared_ptr<rcl_context_t> rcl_context_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Loans> loans_;
  std::unique_ptr<Registry> registry_;
};

// In place of rclcpp::spin(node). It takes a node, a lifecycle node or any other with a base.
template <typename NodePointer>
void spin(const NodePointer& node, TimerMode timer_mode = TimerMode::kFolded) {
  rclcpp::ExecutorOptions options;
  options.context = node->get_node_base_interface()->get_context();
  Executor executor(options, timer_mode);
  executor.add_node(node->get_node_base_interface());
  executor.spin();
}

}  // namespace event_queue_executor
