// The event-queue executor for programs that use rcl directly.
#pragma once

#include <rcl/rcl.h>

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>

#include "event_queue_executor/rcl/engine.hpp"

namespace event_queue_executor {

// An entity must outlive the executor, or be removed first. Add and remove on the thread that
// spins, or while none does. cancel() and a trigger are safe from any thread.
class RclExecutor {
 public:
  // Takes one message, request or response, and handles it. False if there was none.
  using Take = std::function<bool()>;
  // Posts one event.
  using Trigger = std::function<void()>;

  explicit RclExecutor(rcl_context_t& context, TimerMode mode = TimerMode::kFolded);
  ~RclExecutor();
  RclExecutor(const RclExecutor&) = delete;
  RclExecutor& operator=(const RclExecutor&) = delete;

  TimerMode timer_mode() const { return engine_.dispatcher.mode(); }

  // The exclusion matters in TimerMode::kThreadDirect only.
  void add(const rcl_subscription_t& subscription, Take take, const Exclusion& exclusion = {});
  void add(const rcl_service_t& service, Take take, const Exclusion& exclusion = {});
  void add(const rcl_client_t& client, Take take, const Exclusion& exclusion = {});
  // The executor calls rcl_timer_call(), and then `callback`.
  void add(rcl_timer_t& timer, std::function<void()> callback, const Exclusion& exclusion = {});
  // A source of the program's own, with at most `depth` events pending. The trigger is good for as
  // long as the executor is.
  Trigger add_trigger(std::size_t depth, Take take, const Exclusion& exclusion = {});
  // Takes the address that was added.
  void remove(const void* entity);

  // Runs until cancel(), even one that came before the call.
  void spin();
  // Runs what is ready now.
  void spin_some();
  void cancel();

 private:
  template <typename Entity>
  void add_listener(const Entity& entity, std::size_t depth, Take take, const Exclusion& exclusion);

  Engine engine_;
  std::map<const void*, std::function<void()>> removers_;  // each keeps its task alive
  std::atomic<bool> cancelled_{false};
};

}  // namespace event_queue_executor
