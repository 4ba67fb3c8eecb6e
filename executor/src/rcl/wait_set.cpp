#include "event_queue_executor/rcl/wait_set.hpp"

#include <rcl/error_handling.h>
#include <rcutils/logging_macros.h>

#include <stdexcept>
#include <string>

namespace event_queue_executor {

void check(rcl_ret_t result, const char* action) {
  if (result != RCL_RET_OK) {
    const std::string message = std::string(action) + " failed: " + rcl_get_error_string().str;
    rcl_reset_error();
    throw std::runtime_error(message);
  }
}

WaitSetSize& WaitSetSize::operator+=(const WaitSetSize& other) {
  subscriptions += other.subscriptions;
  guard_conditions += other.guard_conditions;
  timers += other.timers;
  clients += other.clients;
  services += other.services;
  events += other.events;
  return *this;
}

WaitSet::WaitSet(rcl_context_t& context) {
  check(rcl_wait_set_init(&set_, 0, 1, 0, 0, 0, 0, &context, rcl_get_default_allocator()),
        "creating a wait set");
}

WaitSet::~WaitSet() {
  if (rcl_wait_set_fini(&set_) != RCL_RET_OK) {
    RCUTILS_LOG_ERROR_NAMED("event_queue_executor", "%s", rcl_get_error_string().str);
    rcl_reset_error();
  }
}

void WaitSet::resize(const WaitSetSize& size) {
  check(rcl_wait_set_resize(&set_, size.subscriptions, size.guard_conditions, size.timers,
                            size.clients, size.services, size.events),
        "resizing a wait set");
  check(rcl_wait_set_clear(&set_), "clearing a wait set");
}

bool WaitSet::wait(std::int64_t timeout_ns) {
  const rcl_ret_t result = rcl_wait(&set_, timeout_ns);
  if (result != RCL_RET_TIMEOUT) {
    check(result, "waiting");
  }
  return result == RCL_RET_OK;
}

bool WaitSet::has_data(const rcl_subscription_t& subscription) {
  const std::lock_guard lock(mutex_);
  resize({1, 0, 0, 0, 0, 0});
  check(rcl_wait_set_add_subscription(&set_, &subscription, nullptr), "adding a subscription");
  return wait(0) && set_.subscriptions[0] != nullptr;
}

bool WaitSet::has_data(const rcl_client_t& client) {
  const std::lock_guard lock(mutex_);
  resize({0, 0, 0, 1, 0, 0});
  check(rcl_wait_set_add_client(&set_, &client, nullptr), "adding a client");
  return wait(0) && set_.clients[0] != nullptr;
}

bool WaitSet::has_data(const rcl_service_t& service) {
  const std::lock_guard lock(mutex_);
  resize({0, 0, 0, 0, 1, 0});
  check(rcl_wait_set_add_service(&set_, &service, nullptr), "adding a service");
  return wait(0) && set_.services[0] != nullptr;
}

}  // namespace event_queue_executor
