// What runs for each message, gathered so that Go crosses into C once for each step.
//
// rcl keeps an error's text with the thread, which a goroutine may leave between two calls. So each
// of these returns a copy of that text, for the caller to free, or NULL.
#pragma once

#include <rcl/rcl.h>

// `value` is what the function says that it is.
typedef struct {
  char* fault;
  int64_t value;
} outcome_t;

// One array for each kind of entity, as long as the wait set's own.
typedef struct {
  const rcl_guard_condition_t* wake;
  const rcl_timer_t** timers;
  const rcl_subscription_t** subscriptions;
  const rcl_service_t** services;
  const rcl_client_t** clients;
} members_t;

char* fault_of(rcl_ret_t result);

// Fills the set, and waits. The value is 0 if the time ran out.
outcome_t shim_wait(rcl_wait_set_t* set, const members_t* members, int64_t timeout);

rcl_ret_t shim_timer_init(rcl_timer_t* timer, rcl_clock_t* clock, rcl_context_t* context,
                          int64_t period);
// Makes the timer first due then, on CLOCK_MONOTONIC.
char* shim_timer_align(rcl_timer_t* timer, int64_t first_due);
// The value is when it is next due, on the same clock.
outcome_t shim_timer_call(rcl_timer_t* timer);

char* shim_publish(const rcl_publisher_t* publisher, const void* message);
char* shim_send_request(const rcl_client_t* client, const void* request);
char* shim_send_response(const rcl_service_t* service, rmw_request_id_t* header, void* response);

// The value is 0 if there was nothing to take.
outcome_t shim_take(const rcl_subscription_t* subscription, void* message);
outcome_t shim_take_request(const rcl_service_t* service, rmw_request_id_t* header, void* request);
outcome_t shim_take_response(const rcl_client_t* client, void* response);

void shim_log(const char* logger, const char* what, size_t length, uint32_t number);
