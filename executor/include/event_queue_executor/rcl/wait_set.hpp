// An rcl wait set, for the few cold paths that have no listener to use.
#pragma once

#include <rcl/rcl.h>

#include <cstddef>
#include <cstdint>
#include <mutex>

namespace event_queue_executor {

// Throws std::runtime_error, with rcl's message, for anything but success.
void check(rcl_ret_t result, const char* action);

struct WaitSetSize {
  std::size_t subscriptions = 0;
  std::size_t guard_conditions = 0;
  std::size_t timers = 0;
  std::size_t clients = 0;
  std::size_t services = 0;
  std::size_t events = 0;

  WaitSetSize& operator+=(const WaitSetSize& other);
};

class WaitSet {
 public:
  explicit WaitSet(rcl_context_t& context);
  ~WaitSet();
  WaitSet(const WaitSet&) = delete;
  WaitSet& operator=(const WaitSet&) = delete;

  rcl_wait_set_t& get() { return set_; }
  // Empties it too.
  void resize(const WaitSetSize& size);
  // False on a timeout. A negative one never ends.
  bool wait(std::int64_t timeout_ns);

  // Whether there is something to take right now. Only these are safe from any thread.
  bool has_data(const rcl_subscription_t& subscription);
  bool has_data(const rcl_service_t& service);
  bool has_data(const rcl_client_t& client);

 private:
  std::mutex mutex_;
  rcl_wait_set_t set_ = rcl_get_zero_initialized_wait_set();
};

}  // namespace event_queue_executor
