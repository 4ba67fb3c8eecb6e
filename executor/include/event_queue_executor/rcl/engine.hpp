// What the rcl and rclcpp adaptors share: the dispatcher, the watcher, and two kinds of task.
#pragma once

#include <rcl/rcl.h>

#include <atomic>
#include <cstddef>
#include <memory>

#include "event_queue_executor/core/dispatcher.hpp"
#include "event_queue_executor/rcl/wait_set.hpp"
#include "event_queue_executor/rcl/watcher.hpp"

namespace event_queue_executor {

// The most events that a subscription with this QoS can need.
std::size_t event_limit(const rmw_qos_profile_t& qos);

// A listener that does nothing. A service gets this in place of none, because rmw_fastrtps calls a
// service's cleared listener if a request arrives just then.
inline void ignore_events(const void* /*data*/, std::size_t /*count*/) {}

struct Engine {
  Engine(rcl_context_t& context, TimerMode mode);

  Dispatcher dispatcher;
  WaitSet probe;
  Watcher watcher;
};

// A subscription, service or client, whose listener posts an event for each message.
//
// Listeners miscount what arrived before they were set: Cyclone DDS reports none of a keep-all
// history, and Fast DDS none that an earlier listener saw. So a new task looks for itself, and
// trusts the events only once it has found nothing to take.
class ListenerTask : public Task {
 public:
  ListenerTask(Engine& engine, std::size_t depth, Exclusion exclusion)
      : Task(depth, std::move(exclusion)), engine_(engine) {}

  // For a listener. It only enqueues, because the middleware holds its own lock.
  void on_messages(std::size_t count) { engine_.dispatcher.post(*this, count); }
  // Call once the listener is set.
  void look_for_backlog();

  bool run() final;

 protected:
  Engine& engine() { return engine_; }

 private:
  virtual bool has_data() = 0;
  // Takes one message and calls back. False if there was none, as far as it can tell.
  virtual bool take() = 0;

  Engine& engine_;
  std::atomic<bool> in_step_{false};
};

// A timer. rcl stays the authority on when it is due, so a stale prompt is harmless.
//
// A reset, and a jump of simulated time, only trigger the timer's guard condition. The watcher
// waits on that and prompts the timer.
class RclTimerTask : public TimerTask, public Watched {
 public:
  RclTimerTask(Engine& engine, const Exclusion& exclusion, std::weak_ptr<const rcl_timer_t> handle)
      : TimerTask(exclusion), engine_(engine), handle_(std::move(handle)) {}

  // The watcher sees either at its next wake() or sync().
  void start();
  void stop();

  bool run() final;

  bool reserve(WaitSetSize& size) final;
  void add_to(rcl_wait_set_t& set) final;
  void inspect(rcl_wait_set_t& set) final;

 private:
  // Tells rcl that the timer was called, and calls back. False if it is cancelled or gone.
  virtual bool fire() = 0;
  // Whether the timer's owner has destroyed it.
  virtual bool abandoned() { return false; }
  std::shared_ptr<RclTimerTask> self();

  Engine& engine_;
  const std::weak_ptr<const rcl_timer_t> handle_;
  std::shared_ptr<const rcl_timer_t> held_;  // the watcher's, during a wait
  std::size_t index_ = 0;
  std::atomic<bool> parked_{false};  // cancelled, with no alarm to bring it back
};

}  // namespace event_queue_executor
