#include "wait_set_loop.hpp"

namespace rosbench {

namespace {

// The loop that the calling thread serves. A loop that posts to itself needs no wake-up.
thread_local const Loop* current_loop = nullptr;

}  // namespace

WaitSetLoop::WaitSetLoop(rcl_context_t* context)
    : context_(context),
      wake_(
          "creating a guard condition", rcl_get_zero_initialized_guard_condition(),
          [&](auto* guard) {
            return rcl_guard_condition_init(guard, context,
                                            rcl_guard_condition_get_default_options());
          },
          rcl_guard_condition_fini) {}

void WaitSetLoop::add(Inbox& inbox) {
  inboxes_.push_back(&inbox);
  inbox.notify = [this] {
    if (current_loop != this) {
      wake();
    }
  };
}

void WaitSetLoop::spin() {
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

void WaitSetLoop::stop() {
  stopped_ = true;
  wake();
}

void WaitSetLoop::wake() { check(rcl_trigger_guard_condition(wake_.get()), "waking a thread"); }

bool WaitSetLoop::wait(rcl_wait_set_t& set, bool block) {
  check(rcl_wait_set_clear(&set), "clearing the wait set");
  check(rcl_wait_set_add_guard_condition(&set, wake_.get(), nullptr), "filling the wait set");
  for (const Reader* reader : readers_) {
    check(rcl_wait_set_add_subscription(&set, reader->handle(), nullptr), "filling the wait set");
  }
  for (const Timer* timer : timers_) {
    check(rcl_wait_set_add_timer(&set, timer->handle.get(), nullptr), "filling the wait set");
  }
  const rcl_ret_t result = rcl_wait(&set, block ? -1 : 0);
  if (result == RCL_RET_TIMEOUT) {
    return false;
  }
  check(result, "waiting");
  return true;
}

void WaitSetLoop::serve(const rcl_wait_set_t& set) {
  for (std::size_t index = 0; index < timers_.size(); ++index) {
    if (set.timers[index] != nullptr) {
      check(rcl_timer_call(timers_[index]->handle.get()), "calling a timer");
      timers_[index]->tick();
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
bool WaitSetLoop::serve_inboxes() {
  for (std::size_t pass = 0; pass <= inboxes_.size(); ++pass) {
    bool empty = true;
    for (Inbox* inbox : inboxes_) {
      empty = !inbox->take() && empty;
    }
    if (empty) {
      return true;
    }
  }
  return false;
}

}  // namespace rosbench
