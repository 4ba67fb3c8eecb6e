#include "wait_set_loop.hpp"

namespace rosbench {

namespace {

// The loop that the calling thread serves. A loop that posts to itself needs no wake-up.
thread_local const Loop* current_loop = nullptr;

template <typename Sources, typename Add>
void fill(rcl_wait_set_t& set, const Sources& sources, Add add) {
  for (const auto& [entity, take] : sources) {
    check(add(&set, entity, nullptr), "filling the wait set");
  }
}

// The sources come first in the set, before the parts of composites.
template <typename Sources, typename Entity>
void take_ready(const Sources& sources, const Entity* const* ready) {
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (ready[index] != nullptr) {
      sources[index].second();
    }
  }
}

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

Registration WaitSetLoop::add(Node& /*node*/, const rcl_subscription_t& subscription, Take take) {
  subscriptions_.emplace_back(&subscription, std::move(take));
  return {};
}

Registration WaitSetLoop::add(Node& /*node*/, const rcl_service_t& service, Take take) {
  services_.emplace_back(&service, std::move(take));
  return {};
}

Registration WaitSetLoop::add(Node& /*node*/, const rcl_client_t& client, Take take) {
  clients_.emplace_back(&client, std::move(take));
  return {};
}

Registration WaitSetLoop::add(Node& /*node*/, Composite& composite) {
  composites_.push_back(&composite);
  return {};
}

void WaitSetLoop::add(Inbox& inbox) {
  inboxes_.push_back(&inbox);
  inbox.notify = [this] {
    if (current_loop != this) {
      wake();
    }
  };
}

void WaitSetLoop::spin() {
  for (bool idle = true; !stopped_;) {
    idle = pass(idle);
  }
}

void WaitSetLoop::spin_now() { pass(false); }

void WaitSetLoop::stop() {
  stopped_ = true;
  wake();
}

void WaitSetLoop::wake() { check(rcl_trigger_guard_condition(wake_.get()), "waking a thread"); }

rcl_wait_set_t& WaitSetLoop::wait_set() {
  if (!set_) {
    WaitSetSize size;
    for (const Composite* composite : composites_) {
      size += composite->size();
    }
    set_.emplace(
        "creating a wait set", rcl_get_zero_initialized_wait_set(),
        [&](auto* set) {
          return rcl_wait_set_init(set, subscriptions_.size() + size.subscriptions,
                                   1 + size.guard_conditions, timers_.size() + size.timers,
                                   clients_.size() + size.clients, services_.size() + size.services,
                                   0, context_, rcl_get_default_allocator());
        },
        rcl_wait_set_fini);
  }
  return *set_->get();
}

// Returns whether the inboxes are empty.
bool WaitSetLoop::pass(bool block) {
  current_loop = this;
  if (rcl_wait_set_t& set = wait_set(); wait(set, block)) {
    serve(set);
  }
  return serve_inboxes();
}

bool WaitSetLoop::wait(rcl_wait_set_t& set, bool block) {
  check(rcl_wait_set_clear(&set), "clearing the wait set");
  check(rcl_wait_set_add_guard_condition(&set, wake_.get(), nullptr), "filling the wait set");
  fill(set, subscriptions_, rcl_wait_set_add_subscription);
  fill(set, services_, rcl_wait_set_add_service);
  fill(set, clients_, rcl_wait_set_add_client);
  for (const Timer* timer : timers_) {
    check(rcl_wait_set_add_timer(&set, timer->handle.get(), nullptr), "filling the wait set");
  }
  for (const Composite* composite : composites_) {
    composite->add_to(set);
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
  take_ready(subscriptions_, set.subscriptions);
  take_ready(services_, set.services);
  take_ready(clients_, set.clients);
  for (Composite* composite : composites_) {
    composite->serve(set);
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
