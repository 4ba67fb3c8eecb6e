// Keeps waitables alive for the watcher, for no longer than rclcpp's wait set would.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <rclcpp/waitable.hpp>

#include "event_queue_executor/rcl/watcher.hpp"

namespace event_queue_executor {

// The watcher may sleep for ever, and an action that it held would stay in the ROS graph, with its
// node. So it only borrows a waitable, and only during a spin. Safe from any thread.
class Loans {
 public:
  // However many copies there are, they hold one reference to the waitable.
  using Loan = std::shared_ptr<const rclcpp::Waitable::SharedPtr>;

  // Waitables are lent while one exists.
  class Scope {
   public:
    explicit Scope(Loans& loans);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Loans& loans_;
  };

  explicit Loans(Watcher& watcher) : watcher_(watcher) {}

  // The watcher sees either at its next wake() or sync().
  void add(const rclcpp::Waitable::WeakPtr& waitable);
  void remove(const rclcpp::Waitable::WeakPtr& waitable);

  // Null between spins, and once the waitable is gone.
  Loan borrow(const rclcpp::Waitable::WeakPtr& waitable);

  // Destroys, on the calling thread, each waitable that only its loan keeps alive.
  void recall_dropped() {
    if (any_) {
      recall();
    }
  }

 private:
  void recall();

  Watcher& watcher_;
  std::atomic<bool> any_{false};
  std::atomic<bool> lending_{false};
  std::atomic<int> recalls_{0};  // under way; a new loan would keep alive what they take back
  std::mutex mutex_;
  std::map<rclcpp::Waitable::WeakPtr, Loan, std::owner_less<>> loans_;
};

}  // namespace event_queue_executor
