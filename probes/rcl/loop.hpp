// One thread's share of the nodes, and the way that it waits for their work.
#pragma once

#include <rcl/rcl.h>

#include <cstddef>
#include <deque>
#include <functional>
#include <utility>

#include "compat.hpp"
#include "handle.hpp"
#include "rosbench/mailbox.hpp"
#include "rosbench/node.hpp"

namespace rosbench {

// A subscription that the middleware serves.
class Reader : public Endpoint {
 public:
  virtual const rcl_subscription_t* handle() const = 0;
  // False if there was no message.
  virtual bool take() = 0;
};

// A subscription that publishers in this process serve, by pointer.
struct Inbox {
  Inbox(Node& node, std::size_t subscription)
      : node(node),
        subscription(subscription),
        mailbox(node.row().subscriptions[subscription].topic.depth) {}

  void post(Message message) {
    mailbox.push(std::move(message));
    notify();
  }

  bool take() {
    auto message = mailbox.pop();
    if (message) {
      node.on_message(subscription, std::move(*message));
    }
    return message.has_value();
  }

  Node& node;
  std::size_t subscription;
  Mailbox mailbox;
  std::function<void()> notify;
};

struct Timer {
  Timer(rcl_clock_t* clock, rcl_context_t* context, Node& node, std::size_t callback)
      : node(node),
        callback(callback),
        period(node.row().callbacks[callback].period_ns),
        handle(
            "creating a timer", rcl_get_zero_initialized_timer(),
            [&](auto* timer) { return init_timer(timer, clock, context, period); },
            rcl_timer_fini) {}

  // After rcl_timer_call().
  void tick() { node.on_tick(callback, next_due(*handle.get()) - period); }

  Node& node;
  std::size_t callback;
  Nanos period;
  Handle<rcl_timer_t> handle;
};

class Loop {
 public:
  virtual ~Loop() = default;

  // What is added outlives spin().
  virtual void add(Node& node, Reader& reader) = 0;
  virtual void add(Inbox& inbox) = 0;
  virtual void add(Timer& timer) = 0;

  virtual void spin() = 0;
  virtual void stop() = 0;
};

}  // namespace rosbench
