#include "shim.h"

#include <rcl/error_handling.h>
#include <rcutils/logging_macros.h>
#include <string.h>
#include <time.h>

#if __has_include(<rcl/version.h>)
#include <rcl/version.h>
#endif

char* fault_of(rcl_ret_t result) {
  if (result == RCL_RET_OK) {
    return NULL;
  }
  const rcl_error_string_t cause = rcl_get_error_string();
  rcl_reset_error();
  return strdup(cause.str);
}

// `nothing` is the code for having found nothing, which is no fault.
static outcome_t found(rcl_ret_t result, rcl_ret_t nothing) {
  return result == nothing ? (outcome_t){NULL, 0} : (outcome_t){fault_of(result), 1};
}

outcome_t shim_wait(rcl_wait_set_t* set, const members_t* members, int64_t timeout) {
  rcl_ret_t result = rcl_wait_set_clear(set);
  if (result == RCL_RET_OK) {
    result = rcl_wait_set_add_guard_condition(set, members->wake, NULL);
  }
  for (size_t i = 0; result == RCL_RET_OK && i < set->size_of_subscriptions; ++i) {
    result = rcl_wait_set_add_subscription(set, members->subscriptions[i], NULL);
  }
  for (size_t i = 0; result == RCL_RET_OK && i < set->size_of_services; ++i) {
    result = rcl_wait_set_add_service(set, members->services[i], NULL);
  }
  for (size_t i = 0; result == RCL_RET_OK && i < set->size_of_clients; ++i) {
    result = rcl_wait_set_add_client(set, members->clients[i], NULL);
  }
  for (size_t i = 0; result == RCL_RET_OK && i < set->size_of_timers; ++i) {
    result = rcl_wait_set_add_timer(set, members->timers[i], NULL);
  }
  return found(result == RCL_RET_OK ? rcl_wait(set, timeout) : result, RCL_RET_TIMEOUT);
}

rcl_ret_t shim_timer_init(rcl_timer_t* timer, rcl_clock_t* clock, rcl_context_t* context,
                          int64_t period) {
#if defined(RCL_VERSION_MAJOR) && RCL_VERSION_MAJOR >= 9
  return rcl_timer_init2(timer, clock, context, period, NULL, rcl_get_default_allocator(), true);
#else
  return rcl_timer_init(timer, clock, context, period, NULL, rcl_get_default_allocator());
#endif
}

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return RCL_S_TO_NS((int64_t)time.tv_sec) + time.tv_nsec;
}

// rcl's clock and the shared one cannot be read at once, so an interrupted reading is taken again.
static rcl_ret_t next_due(const rcl_timer_t* timer, int64_t* due) {
  enum { kUninterrupted = 5000, kAttempts = 3 };
  for (int attempt = 1;; ++attempt) {
    const int64_t before = now();
    const rcl_ret_t result = rcl_timer_get_time_until_next_call(timer, due);
    *due += before;
    if (result != RCL_RET_OK || now() - before < kUninterrupted || attempt == kAttempts) {
      return result;
    }
  }
}

// rcl has no way to set a timer's phase, but a reset makes it due in one period, so the period is
// swapped for the moment of the reset. A reset that was interrupted is done again.
char* shim_timer_align(rcl_timer_t* timer, int64_t first_due) {
  enum { kTolerance = 20000, kAttempts = 5 };
  for (int attempt = 1;; ++attempt) {
    const int64_t left = first_due - now();
    int64_t period = 0, unused = 0, due = 0;
    rcl_ret_t result;
    if ((result = rcl_timer_exchange_period(timer, left > 0 ? left : 0, &period)) != RCL_RET_OK ||
        (result = rcl_timer_reset(timer)) != RCL_RET_OK ||
        (result = rcl_timer_exchange_period(timer, period, &unused)) != RCL_RET_OK ||
        (result = next_due(timer, &due)) != RCL_RET_OK || due - first_due < kTolerance ||
        attempt == kAttempts) {
      return fault_of(result);
    }
  }
}

outcome_t shim_timer_call(rcl_timer_t* timer) {
  outcome_t outcome = {fault_of(rcl_timer_call(timer)), 0};
  if (outcome.fault == NULL) {
    outcome.fault = fault_of(next_due(timer, &outcome.value));
  }
  return outcome;
}

char* shim_publish(const rcl_publisher_t* publisher, const void* message) {
  return fault_of(rcl_publish(publisher, message, NULL));
}

char* shim_send_request(const rcl_client_t* client, const void* request) {
  int64_t sequence = 0;
  return fault_of(rcl_send_request(client, request, &sequence));
}

// A reply whose client the middleware has yet to discover is dropped, and the call times out.
char* shim_send_response(const rcl_service_t* service, rmw_request_id_t* header, void* response) {
  const rcl_ret_t result = rcl_send_response(service, header, response);
  if (result == RCL_RET_TIMEOUT) {
    rcl_reset_error();
    return NULL;
  }
  return fault_of(result);
}

outcome_t shim_take(const rcl_subscription_t* subscription, void* message) {
  return found(rcl_take(subscription, message, NULL, NULL), RCL_RET_SUBSCRIPTION_TAKE_FAILED);
}

outcome_t shim_take_request(const rcl_service_t* service, rmw_request_id_t* header, void* request) {
  return found(rcl_take_request(service, header, request), RCL_RET_SERVICE_TAKE_FAILED);
}

outcome_t shim_take_response(const rcl_client_t* client, void* response) {
  rmw_request_id_t header;
  return found(rcl_take_response(client, &header, response), RCL_RET_CLIENT_TAKE_FAILED);
}

void shim_log(const char* logger, const char* what, size_t length, uint32_t number) {
  RCUTILS_LOG_INFO_NAMED(logger, "handled %.*s %u", (int)length, what, number);
}
