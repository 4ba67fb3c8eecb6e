#include "loop.hpp"

#include <utility>

#include "compat.hpp"

namespace rosbench {

namespace {

// The loop that the calling thread serves. A loop that posts to itself needs no wake-up.
thread_local const Loop* current_loop = nullptr;

}  // namespace

Loop::Inbox::Inbox(Loop& loop, Node& node, std::size_t subscription)
    : loop(loop),
      node(node),
      subscription(subscription),
      mailbox(node.row().subscriptions[subscription].topic.depth) {}

void Loop::Inbox::post(Message message) {
  mailbox.push(std::move(message));
  if (current_loop != &loop) {
    loop.wake();
  }
}

Loop::Timer::Timer(Loop& loop, Node& node, std::size_t callback)
    : node(node),
      callback(callback),
      period(node.row().callbacks[callback].period_ns),
      handle(
          "creating a timer", rcl_get_zero_initialized_timer(),
          [&](auto* timer) { return init_timer(timer, loop.clock_.get(), loop.context_, period); },
          rcl_timer_fini) {}

Loop::Loop(rcl_context_t* context)
    : context_(context),
      clock_(
          "creating a clock", {},
          [](auto* clock) {
            rcl_allocator_t allocator = rcl_get_default_allocator();
            return rcl_steady_clock_init(clock, &allocator);
          },
          rcl_steady_clock_fini),
      wake_(
          "creating a guard condition", rcl_get_zero_initialized_guard_condition(),
          [&](auto* guard) {
            return rcl_guard_condition_init(guard, context,
                                            rcl_guard_condition_get_default_options());
          },
          rcl_guard_condition_fini) {}

Loop::Inbox& Loop::add_inbox(Node& node, std::size_t subscription) {
  return inboxes_.emplace_back(*this, node, subscription);
}

void Loop::add_timer(Node& node, std::size_t callback, Nanos first_due) {
  align(*timers_.emplace_back(*this, node, callback).handle.get(), first_due);
}

void Loop::spin() {
  current_loop = this;
  Handle<rcl_wait_set_t> set(
      "creating a wait set", rcl_get_zero_initialized_wait_set(),
      [&](auto* set) {
        return rcl_wait_set_init(set, readers_.size(), 1, timers_.size(), 0, 0, 0, context_,
                                 rcl_get_default_allocator());
      },
      rcl_wait_set_fini);
  for (bool idle = true; !stopped_; idle = serve_inboxes()) {
    if (wait(*set.get(), idle)) {
      serve(*set.get());
    }
  }
}

void Loop::stop() {
  stopped_ = true;
  wake();
}

void Loop::wake() { check(rcl_trigger_guard_condition(wake_.get()), "waking a thread"); }

bool Loop::wait(rcl_wait_set_t& set, bool block) {
  check(rcl_wait_set_clear(&set), "clearing the wait set");
  check(rcl_wait_set_add_guard_condition(&set, wake_.get(), nullptr), "filling the wait set");
  for (const Reader* reader : readers_) {
    check(rcl_wait_set_add_subscription(&set, reader->handle(), nullptr), "filling the wait set");
  }
  for (const Timer& timer : timers_) {
    check(rcl_wait_set_add_timer(&set, timer.handle.get(), nullptr), "filling the wait set");
  }
  const rcl_ret_t result = rcl_wait(&set, block ? -1 : 0);
  if (result == RCL_RET_TIMEOUT) {
    return false;
  }
  check(result, "waiting");
  return true;
}

void Loop::serve(const rcl_wait_set_t& set) {
  for (std::size_t index = 0; index < timers_.size(); ++index) {
    if (set.timers[index] != nullptr) {
      Timer& timer = timers_[index];
      check(rcl_timer_call(timer.handle.get()), "calling a timer");
      timer.node.on_tick(timer.callback, next_due(*timer.handle.get()) - timer.period);
    }
  }
  for (std::size_t index = 0; index < readers_.size(); ++index) {
    if (set.subscriptions[index] != nullptr) {
      readers_[index]->take();
    }
  }
}

// Returns whether the inboxes are empty. The passes are bounded, so that a flood cannot starve
// the timers; there are enough of them for a message to run down any chain of inboxes.
bool Loop::serve_inboxes() {
  for (std::size_t pass = 0; pass <= inboxes_.size(); ++pass) {
    bool empty = true;
    for (Inbox& inbox : inboxes_) {
      if (auto message = inbox.mailbox.pop()) {
        inbox.node.on_message(inbox.subscription, std::move(*message));
        empty = false;
      }
    }
    if (empty) {
      return true;
    }
  }
  return false;
}

}  // namespace rosbench
