// One wait set and the thread that serves it.
#pragma once

#include <rcl/rcl.h>

#include <atomic>
#include <cstddef>
#include <deque>
#include <vector>

#include "handle.hpp"
#include "rosbench/mailbox.hpp"
#include "rosbench/node.hpp"

namespace rosbench {

// A subscription that the middleware serves.
class Reader : public Endpoint {
 public:
  virtual const rcl_subscription_t* handle() const = 0;
  virtual void take() = 0;
};

class Loop {
 public:
  // A subscription that publishers in this process serve, by pointer.
  struct Inbox {
    Inbox(Loop& loop, Node& node, std::size_t subscription);
    void post(Message message);

    Loop& loop;
    Node& node;
    std::size_t subscription;
    Mailbox mailbox;
  };

  explicit Loop(rcl_context_t* context);

  void add(Reader& reader) { readers_.push_back(&reader); }
  Inbox& add_inbox(Node& node, std::size_t subscription);
  void add_timer(Node& node, std::size_t callback, Nanos first_due);

  void spin();
  void stop();

 private:
  struct Timer {
    Timer(Loop& loop, Node& node, std::size_t callback);

    Node& node;
    std::size_t callback;
    Nanos period;
    Handle<rcl_timer_t> handle;
  };

  void wake();
  bool wait(rcl_wait_set_t& set, bool block);
  void serve(const rcl_wait_set_t& set);
  bool serve_inboxes();

  rcl_context_t* context_;
  Handle<rcl_clock_t> clock_;
  Handle<rcl_guard_condition_t> wake_;
  std::vector<Reader*> readers_;
  std::deque<Inbox> inboxes_;
  std::deque<Timer> timers_;
  std::atomic<bool> stopped_{false};
};

}  // namespace rosbench
