// The event-queue executor's rcl adaptor, in place of a wait set.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "event_queue_executor/rcl/rcl_executor.hpp"
#include "loop.hpp"
#include "rosbench/event_queue_modes.hpp"

namespace rosbench {

class EventLoop : public Loop {
 public:
  EventLoop(rcl_context_t* context, TimerMode mode) : executor_(*context, mode) {}

  TimerMode mode() const { return executor_.timer_mode(); }

  void add(Node& node, Reader& reader) override {
    executor_.add(
        *reader.handle(), [&reader] { return reader.take(); }, exclusion_of(node));
    subscriptions_.push_back(reader.handle());
  }

  void add(Inbox& inbox) override {
    const std::size_t depth = inbox.node.row().subscriptions[inbox.subscription].topic.depth;
    inbox.notify = executor_.add_trigger(
        depth, [&inbox] { return inbox.take(); }, exclusion_of(inbox.node));
  }

  void add(Timer& timer) override {
    executor_.add(
        *timer.handle.get(), [&timer] { timer.tick(); }, exclusion_of(timer.node));
  }

  void spin() override {
    executor_.spin();
    for (const rcl_subscription_t* subscription : subscriptions_) {
      executor_.remove(subscription);  // they are destroyed before the executor is
    }
  }

  void stop() override { executor_.cancel(); }

 private:
  const event_queue_executor::Exclusion& exclusion_of(const Node& node) {
    return exclusions_.try_emplace(&node, std::make_shared<std::mutex>()).first->second;
  }

  std::map<const Node*, event_queue_executor::Exclusion> exclusions_;
  std::vector<const rcl_subscription_t*> subscriptions_;
  event_queue_executor::RclExecutor executor_;
};

}  // namespace rosbench
