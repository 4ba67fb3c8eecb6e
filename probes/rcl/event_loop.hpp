// The event-queue executor's rcl adaptor, in place of a wait set.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "event_queue_executor/rcl/rcl_executor.hpp"
#include "loop.hpp"
#include "rosbench/event_queue_modes.hpp"

namespace rosbench {

class EventLoop : public Loop {
 public:
  EventLoop(rcl_context_t* context, TimerMode mode) : executor_(*context, mode) {}

  TimerMode mode() const { return executor_.timer_mode(); }

  Registration add(Node& node, const rcl_subscription_t& subscription, Take take) override {
    return add_entity(node, subscription, std::move(take));
  }

  Registration add(Node& node, const rcl_service_t& service, Take take) override {
    return add_entity(node, service, std::move(take));
  }

  Registration add(Node& node, const rcl_client_t& client, Take take) override {
    return add_entity(node, client, std::move(take));
  }

  Registration add(Node& node, Composite& composite) override {
    auto channels = composite.channels();
    for (const Composite::Channel& channel : channels) {
      const auto& trigger = triggers_.emplace_back(executor_.add_trigger(
          event_queue_executor::kUnlimited, channel.take, exclusion_of(node)));
      check(channel.set_listener(&EventLoop::post, &trigger), "setting a listener");
    }
    return {nullptr, [channels = std::move(channels)](void* /*nothing*/) {
              for (const Composite::Channel& channel : channels) {
                channel.set_listener(event_queue_executor::ignore_events, nullptr);
              }
            }};
  }

  void add(Inbox& inbox) override {
    const std::size_t depth = inbox.node.row().subscriptions[inbox.subscription].topic.backlog();
    inbox.notify = executor_.add_trigger(
        depth, [&inbox] { return inbox.take(); }, exclusion_of(inbox.node));
  }

  void add(Timer& timer) override {
    executor_.add(
        *timer.handle.get(), [&timer] { timer.tick(); }, exclusion_of(timer.node));
  }

  void spin() override { executor_.spin(); }
  void spin_now() override { executor_.spin_some(); }
  void stop() override { executor_.cancel(); }

 private:
  using Trigger = event_queue_executor::RclExecutor::Trigger;

  static void post(const void* trigger, std::size_t count) {
    for (; count > 0; --count) {
      (*static_cast<const Trigger*>(trigger))();
    }
  }

  template <typename Entity>
  Registration add_entity(Node& node, const Entity& entity, Take take) {
    executor_.add(entity, std::move(take), exclusion_of(node));
    return {nullptr, [this, &entity](void* /*nothing*/) { executor_.remove(&entity); }};
  }

  const event_queue_executor::Exclusion& exclusion_of(const Node& node) {
    return exclusions_.try_emplace(&node, std::make_shared<std::mutex>()).first->second;
  }

  std::map<const Node*, event_queue_executor::Exclusion> exclusions_;
  std::deque<Trigger> triggers_;
  event_queue_executor::RclExecutor executor_;
};

}  // namespace rosbench
