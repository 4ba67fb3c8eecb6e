// A listener for an entity that may be destroyed, or live on, without notice. No ROS in here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "event_queue_executor/core/dispatcher.hpp"

namespace event_queue_executor {

// Give the middleware call() and ticket(). The ticket is a number and no address, so the listener
// never has to be cleared: once the relay is gone, a call does nothing.
class Relay {
 public:
  // The dispatcher must outlive the relay.
  Relay(Dispatcher& dispatcher, std::shared_ptr<Task> task);
  // Waits for a call that is under way.
  ~Relay();
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  // Posts that many events for the task of the ticket's relay.
  static void call(const void* ticket, std::size_t count);
  const void* ticket() const;

 private:
  Dispatcher& dispatcher_;
  const std::shared_ptr<Task> task_;
  std::uintptr_t number_ = 0;
};

}  // namespace event_queue_executor
