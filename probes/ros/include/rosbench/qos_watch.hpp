// The middleware's reports of incompatible QoS, polled without a wait set.
#pragma once

#include <rcl/event.h>
#include <rmw/qos_string_conversions.h>

#include <memory>
#include <string>

#include "rosbench/endpoint.hpp"
#include "rosbench/rcl_support.hpp"

namespace rosbench {

template <typename Init, typename End, typename Type>
QosWatch watch_event(Init init, const End& end, Type type) {
  const std::shared_ptr<rcl_event_t> event(new rcl_event_t(rcl_get_zero_initialized_event()),
                                           [](rcl_event_t* ended) {
                                             if (rcl_event_fini(ended) != RCL_RET_OK) {
                                               rcl_reset_error();
                                             }
                                             delete ended;
                                           });
  check(init(event.get(), &end, type), "asking the middleware to report incompatible QoS");
  return [event]() -> std::string {
    rmw_qos_incompatible_event_status_t status{};
    if (const rcl_ret_t result = rcl_take_event(event.get(), &status);
        result != RCL_RET_EVENT_TAKE_FAILED) {
      check(result, "taking a report of incompatible QoS");
    }
    if (status.total_count < 1) {
      return "";
    }
    const char* policy = rmw_qos_policy_kind_to_str(status.last_policy_kind);
    return policy != nullptr ? policy : "invalid";
  };
}

inline QosWatch qos_watch_of(const rcl_publisher_t& publisher) {
  return watch_event(rcl_publisher_event_init, publisher, RCL_PUBLISHER_OFFERED_INCOMPATIBLE_QOS);
}

inline QosWatch qos_watch_of(const rcl_subscription_t& subscription) {
  return watch_event(rcl_subscription_event_init, subscription,
                     RCL_SUBSCRIPTION_REQUESTED_INCOMPATIBLE_QOS);
}

}  // namespace rosbench
