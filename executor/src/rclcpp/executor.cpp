#include "event_queue_executor/executor.hpp"

#include <stdexcept>
#include <string>

#include "compat.hpp"
#include "loans.hpp"
#include "registry.hpp"

namespace event_queue_executor {

namespace {

// A time too long to add to the clock means never.
Clock::time_point deadline_after(std::chrono::nanoseconds timeout) {
  const auto now = Clock::now();
  return timeout.count() < 0 || timeout >= kNever - now ? kNever : now + timeout;
}

}  // namespace

class Executor::Spinning {
 public:
  Spinning(std::atomic_bool& flag, const char* name) : flag_(flag) {
    if (flag.exchange(true)) {
      throw std::runtime_error(std::string(name) + "() called while already spinning");
    }
  }
  ~Spinning() { flag_ = false; }
  Spinning(const Spinning&) = delete;
  Spinning& operator=(const Spinning&) = delete;

 private:
  std::atomic_bool& flag_;
};

Executor::Executor(const rclcpp::ExecutorOptions& options, TimerMode timer_mode)
    : rclcpp::Executor(options),
      rcl_context_(context_->get_rcl_context()),
      engine_(std::make_unique<Engine>(*rcl_context_, timer_mode)),
      loans_(std::make_unique<Loans>(engine_->watcher)),
      registry_(std::make_unique<Registry>(*engine_, *loans_)) {
  // cancel() is not virtual. It and a shutdown both trigger one of these.
  const auto interrupt = [this](std::size_t /*count*/) { engine_->dispatcher.interrupt(); };
  compat::guard(interrupt_guard_condition_).set_on_trigger_callback(interrupt);
  shutdown_guard_condition_->set_on_trigger_callback(interrupt);
}

Executor::~Executor() {
  compat::guard(interrupt_guard_condition_).set_on_trigger_callback(nullptr);
  shutdown_guard_condition_->set_on_trigger_callback(nullptr);
}

TimerMode Executor::timer_mode() const { return engine_->dispatcher.mode(); }

void Executor::spin() {
  const Spinning guard(spinning, "spin");
  const Loans::Scope lending(*loans_);
  const Dispatcher::DirectScope direct(engine_->dispatcher);
  while (should_go_on()) {
    engine_->dispatcher.run_next(kNever);
    loans_->recall_dropped();
  }
}

void Executor::spin_some(std::chrono::nanoseconds max_duration) {
  spin_ready(max_duration, false, "spin_some");
}

void Executor::spin_all(std::chrono::nanoseconds max_duration) {
  if (max_duration.count() < 0) {
    throw std::invalid_argument("max_duration must be greater than or equal to 0");
  }
  spin_ready(max_duration, true, "spin_all");
}

void Executor::spin_ready(std::chrono::nanoseconds max_duration, bool until_idle,
                          const char* name) {
  const Spinning guard(spinning, name);
  if (max_duration.count() < 0) {
    return;
  }
  const Loans::Scope lending(*loans_);
  const auto deadline = max_duration.count() == 0 ? kNever : deadline_after(max_duration);
  const auto go_on = [&] { return should_go_on() && Clock::now() < deadline; };
  for (bool again = true; again && go_on();) {
    collect();
    again = engine_->dispatcher.run_ready(go_on) && until_idle;
  }
}

// Events that lead to no callback, such as a timer's first prompt, are not the one piece of work.
void Executor::spin_once_impl(std::chrono::nanoseconds timeout) {
  const Loans::Scope lending(*loans_);
  const auto deadline = deadline_after(timeout);
  while (timeout.count() != 0 && should_go_on() && Clock::now() < deadline) {
    if (engine_->dispatcher.run_next(deadline) == Dispatcher::Outcome::kWorked) {
      return;
    }
  }
  collect();
  engine_->dispatcher.run_ready([this] { return should_go_on(); }, 1);
}

bool Executor::should_go_on() { return spinning && rclcpp::ok(context_); }

// Makes sure that all that is ready by now has its event, as a wait set would have found it.
void Executor::collect() {
  loans_->recall_dropped();
  registry_->refresh_if_stale();
  engine_->watcher.sync();
}

void Executor::add_node(NodeBase::SharedPtr node, bool /*notify*/) { registry_->add_node(node); }

void Executor::add_node(std::shared_ptr<rclcpp::Node> node, bool notify) {
  add_node(node->get_node_base_interface(), notify);
}

void Executor::remove_node(NodeBase::SharedPtr node, bool /*notify*/) {
  registry_->remove_node(node);
}

void Executor::remove_node(std::shared_ptr<rclcpp::Node> node, bool notify) {
  remove_node(node->get_node_base_interface(), notify);
}

void Executor::add_callback_group(rclcpp::CallbackGroup::SharedPtr group, NodeBase::SharedPtr node,
                                  bool /*notify*/) {
  registry_->add_group(group, node);
}

void Executor::remove_callback_group(rclcpp::CallbackGroup::SharedPtr group, bool /*notify*/) {
  registry_->remove_group(group);
}

std::vector<rclcpp::CallbackGroup::WeakPtr> Executor::get_all_callback_groups() {
  auto all = get_manually_added_callback_groups();
  const auto automatic = get_automatically_added_callback_groups_from_nodes();
  all.insert(all.end(), automatic.begin(), automatic.end());
  return all;
}

std::vector<rclcpp::CallbackGroup::WeakPtr> Executor::get_manually_added_callback_groups() {
  return registry_->groups(Registry::Origin::kByHand);
}

std::vector<rclcpp::CallbackGroup::WeakPtr>
Executor::get_automatically_added_callback_groups_from_nodes() {
  return registry_->groups(Registry::Origin::kWithNode);
}

}  // namespace event_queue_executor
